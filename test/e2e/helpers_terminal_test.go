package e2e_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/test/stack"
)

// anyVersion marks specs that depend on neither server's version. `make test-compat` leaves them out.
var anyVersion = Label("any-version")

// terminal is an administrator's shell in the repository's root, with helm and kubectl.
type terminal struct {
	cluster *stack.Kubernetes
	env     []string
}

func newTerminal(cluster *stack.Kubernetes) *terminal {
	GinkgoHelper()
	path := []string{filepath.Dir(must(stack.Helm.Path(ctx))), filepath.Dir(must(stack.Kubectl.Path(ctx))), os.Getenv("PATH")}
	return &terminal{cluster: cluster, env: append(os.Environ(),
		"PATH="+strings.Join(path, string(os.PathListSeparator)),
		"KUBECONFIG="+cluster.Kubeconfig,
		"KUBECACHEDIR="+GinkgoT().TempDir(),
	)}
}

// newEmptyCluster is a terminal on a cluster of the spec's own, without the CRDs.
func newEmptyCluster() *terminal {
	GinkgoHelper()
	cluster := must(stack.StartEmptyKubernetes(ctx))
	DeferCleanup(cluster.Stop)
	return newTerminal(cluster)
}

func (t *terminal) export(name, value string) {
	t.env = append(t.env, name+"="+value)
}

// try runs a script and returns its standard output. Its error repeats all that the script printed.
func (t *terminal) try(script string) (string, error) {
	shell := exec.Command("bash", "-euo", "pipefail", "-c", script)
	shell.Dir, shell.Env = stack.RepoPath("."), t.env
	output, err := shell.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w\n%s%s", err, output, exit.Stderr)
	}
	return string(output), err
}

func (t *terminal) run(script string) string {
	GinkgoHelper()
	output, err := t.try(script)
	Expect(err).NotTo(HaveOccurred(), script)
	return output
}

// runningScript is a script in the background. Its other fields are set once done is closed.
type runningScript struct {
	done   chan struct{}
	output string
	err    error
}

func (t *terminal) start(script string) *runningScript {
	r := &runningScript{done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.output, r.err = t.try(script)
	}()
	return r
}

func (r *runningScript) wait() (string, error) {
	<-r.done
	return r.output, r.err
}

// install runs a script that installs Warren, and runs the Deployment that it makes.
// It returns that operator and what the script printed.
func (t *terminal) install(namespace, name, script string) (*stack.Operator, string) {
	GinkgoHelper()
	running := t.start(script)
	deployment := &appsv1.Deployment{}
	Eventually(func() error {
		select {
		case <-running.done:
			Expect(running.err).NotTo(HaveOccurred())
		default:
		}
		return t.cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, deployment)
	}).Should(Succeed())

	operator := must(servers.RunDeployment(ctx, t.cluster, deployment))
	DeferCleanup(func() {
		log := operator.Log()
		GinkgoWriter.Printf("Log of the installed operator:\n%s\n", log)
		Expect(operator.Close()).To(Succeed())
		Expect(log).NotTo(ContainSubstring("is forbidden"), "the installed roles lack a right")
	})
	return operator, must(running.wait())
}

// objectsIn decodes YAML documents, and leaves out the empty ones.
func objectsIn(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func repoFile(path string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(stack.RepoPath(path))))
}
