package stack

import (
	"context"
	"path/filepath"
	"slices"
)

// RestartAPIServer kills the API server and starts it again, at the same address and on the same etcd.
func (k *Kubernetes) RestartAPIServer(ctx context.Context) error {
	binaries, err := controlPlaneBinaries(ctx)
	if err != nil {
		return err
	}
	apiServer := k.env.ControlPlane.APIServer
	// An orderly stop would wait a minute for open watches.
	k.tethers = slices.DeleteFunc(k.tethers, func(t *tether) bool {
		if t.script == apiServer.Path {
			t.cut()
		}
		return t.script == apiServer.Path
	})
	_ = apiServer.Stop() // This only waits for the end. If that has not come, Start fails.
	if apiServer.Path, err = k.tethered(filepath.Join(binaries, "kube-apiserver")); err != nil {
		return err
	}
	return apiServer.Start()
}

// StartControllerManager runs the controllers that delete namespaces and collect garbage. The caller kills it.
func (k *Kubernetes) StartControllerManager(ctx context.Context) (*Process, error) {
	program, err := Tool{
		Program:  "kube-controller-manager",
		Packages: []string{"kubernetes-server=" + KubernetesVersion(), "etcd=3.4.16"},
		Probe:    []string{"--version"},
	}.Path(ctx)
	if err != nil {
		return nil, err
	}
	return StartProcess(k.dir, nil, program, "--kubeconfig="+k.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=namespace-controller,garbage-collector-controller")
}
