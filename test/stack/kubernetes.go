package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// Kubernetes is a kube-apiserver with Warren's CRDs. No controller manager
// runs, so namespaces never finish deleting and nothing is garbage collected.
type Kubernetes struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// OperatorKubeconfig is that of a user with the shipped roles and
	// nothing more. Only a whole Stack has it.
	OperatorKubeconfig string
	// Config and Client are the administrator's, uncached and not rate limited.
	Config *rest.Config     `json:"-"`
	Client client.WithWatch `json:"-"`

	dir     string
	env     *envtest.Environment
	tethers []*tether
}

// StartKubernetes starts etcd and an API server, and installs the CRDs.
func StartKubernetes(ctx context.Context) (*Kubernetes, error) {
	return startKubernetes(ctx, RepoPath("config/crd/bases"))
}

// StartEmptyKubernetes starts a cluster that knows nothing of Warren, for tests of the installation.
func StartEmptyKubernetes(ctx context.Context) (*Kubernetes, error) {
	return startKubernetes(ctx)
}

func startKubernetes(ctx context.Context, crdDirs ...string) (*Kubernetes, error) {
	dir, err := os.MkdirTemp("", "warren-kubernetes-")
	if err != nil {
		return nil, err
	}
	k := &Kubernetes{
		Kubeconfig:         filepath.Join(dir, "admin.kubeconfig"),
		OperatorKubeconfig: filepath.Join(dir, "operator.kubeconfig"),
		dir:                dir,
	}
	if err := k.start(ctx, crdDirs); err != nil {
		return nil, errors.Join(fmt.Errorf("starting Kubernetes %s: %w", KubernetesVersion(), err), k.Stop())
	}
	return k, nil
}

// Stop stops the servers and removes their files.
func (k *Kubernetes) Stop() error {
	var err error
	if k.env != nil && k.env.Config != nil {
		err = k.env.Stop()
	}
	for _, tether := range k.tethers {
		tether.cut()
	}
	return errors.Join(err, os.RemoveAll(k.dir))
}

func (k *Kubernetes) start(ctx context.Context, crdDirs []string) error {
	silenceControllerRuntime()
	binaries, err := controlPlaneBinaries(ctx)
	if err != nil {
		return err
	}
	etcd, apiServer := &envtest.Etcd{}, &envtest.APIServer{CertDir: k.dir}
	if etcd.Path, err = k.tethered(filepath.Join(binaries, "etcd")); err != nil {
		return err
	}
	if apiServer.Path, err = k.tethered(filepath.Join(binaries, "kube-apiserver")); err != nil {
		return err
	}
	// By default it looks for the machine's outward address, and fails where there is none.
	apiServer.Configure().Set("advertise-address", Loopback).Set("endpoint-reconciler-type", "none")

	k.env = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{Etcd: etcd, APIServer: apiServer},
		UseExistingCluster:       new(false),
		CRDDirectoryPaths:        crdDirs,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: startTimeout},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  startTimeout,
	}
	if _, err := k.env.Start(); err != nil {
		return err
	}
	if err := os.WriteFile(k.Kubeconfig, k.env.KubeConfig, 0o600); err != nil {
		return err
	}
	return k.connect()
}

func (k *Kubernetes) tethered(program string) (string, error) {
	tether, err := newTether(k.dir, program)
	if err != nil {
		return "", err
	}
	k.tethers = append(k.tethers, tether)
	return tether.script, nil
}

// controlPlaneBinaries returns a directory that holds etcd and kube-apiserver.
func controlPlaneBinaries(ctx context.Context) (string, error) {
	if haveMicromamba() {
		prefix, err := install(ctx, "kubernetes-server="+KubernetesVersion(), "etcd=3.4.16")
		return filepath.Join(prefix, "bin"), err
	}
	dir, err := cacheDir("envtest")
	if err != nil {
		return "", err
	}
	// envtest's binaries are not published for every patch release.
	version := KubernetesVersion()
	anyPatch := version[:strings.LastIndex(version, ".")+1] + "x"
	path, err := run(exec.CommandContext(ctx, "go", "-C", RepoPath("hack/tools"),
		"tool", "setup-envtest", "use", anyPatch, "--bin-dir", dir, "--print", "path"))
	return strings.TrimSpace(path), err
}

func (k *Kubernetes) connect() (err error) {
	silenceControllerRuntime()
	if k.Config, err = clientcmd.BuildConfigFromFlags("", k.Kubeconfig); err != nil {
		return err
	}
	k.Config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	k.Client, err = client.NewWithWatch(k.Config, client.Options{Scheme: scheme})
	return err
}

// silenceControllerRuntime avoids the stack trace that controller-runtime prints
// when it has no logger. A logger that was set earlier stays.
func silenceControllerRuntime() {
	log.SetLogger(logr.Discard())
}
