// Warren is a Kubernetes operator that manages RabbitMQ queues and the messages in them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/controllers"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

type flags struct {
	controllers.Options
	metricsAddress  string
	secureMetrics   bool
	probeAddress    string
	pprofAddress    string
	leaderElect     bool
	leaseNamespace  string
	leaseName       string
	watchNamespaces string
	logging         zap.Options
}

func parseFlags() flags {
	var f flags
	flag.StringVar(&f.metricsAddress, "metrics-bind-address", "0", "Address of the metrics endpoint, such as :8443. 0 turns it off.")
	flag.BoolVar(&f.secureMetrics, "metrics-secure", true, "Serve metrics over HTTPS, to callers that Kubernetes authorizes.")
	flag.StringVar(&f.probeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz. 0 turns them off.")
	flag.StringVar(&f.pprofAddress, "pprof-bind-address", "0", "Address of Go's profiler, such as localhost:6060. It checks no caller. 0 turns it off.")
	flag.BoolVar(&f.leaderElect, "leader-elect", false, "Work only while holding a Lease, so that several replicas can run.")
	flag.StringVar(&f.leaseNamespace, "leader-election-namespace", "", "Namespace of the Lease. Default: the operator's own.")
	flag.StringVar(&f.leaseName, "leader-election-id", "warren", "Name of the Lease.")
	flag.StringVar(&f.watchNamespaces, "watch-namespaces", "", "Namespaces to serve, separated by commas. Default: all.")
	flag.Func("broker-selector", "Label `selector` for the Brokers to serve, such as shard=a. Default: all.", func(text string) (err error) {
		f.BrokerSelector, err = labels.Parse(text)
		return err
	})
	flag.StringVar(&f.Installation, "installation-id", "",
		"Tells this installation's policies from those of others. Default: the UID of the namespace kube-system.")
	flag.DurationVar(&f.DeletionTimeout, "deletion-timeout", 5*time.Minute, "How long a deleted object may wait for its clean-up.")
	f.logging.BindFlags(flag.CommandLine)
	flag.Parse()
	f.ServesMetrics = f.metricsAddress != "0"
	return f
}

func main() {
	f := parseFlags()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&f.logging)))
	if err := run(ctrl.SetupSignalHandler(), f); err != nil {
		fmt.Fprintln(os.Stderr, "warren:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, f flags) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("cannot find a cluster: %w", err)
	}
	lease := &tenure{}
	options, err := managerOptions(f, lease)
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, options)
	if err != nil {
		return err
	}
	f.Leadership = unopposed{}
	if f.leaderElect {
		f.Leadership = lease
		if err := lease.open(manager, f.leaseNamespace, f.leaseName); err != nil {
			return err
		}
	}
	if f.Installation == "" {
		var system corev1.Namespace
		if err := manager.GetAPIReader().Get(ctx, client.ObjectKey{Name: "kube-system"}, &system); err != nil {
			return fmt.Errorf("cannot identify the cluster, so set --installation-id: %w", err)
		}
		f.Installation = string(system.UID)
	}
	err = errors.Join(
		controllers.Setup(ctx, manager, f.Options),
		manager.AddHealthzCheck("ping", healthz.Ping),
		// No broker counts here: one that is down must not take the operator away from the others.
		manager.AddReadyzCheck("caches", func(request *http.Request) error {
			if !manager.GetCache().WaitForCacheSync(request.Context()) {
				return errors.New("the caches have not synced")
			}
			return nil
		}),
	)
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

func managerOptions(f flags, lease *tenure) (ctrl.Options, error) {
	options := ctrl.Options{
		Scheme:                              runtime.NewScheme(),
		Metrics:                             metricsserver.Options{BindAddress: f.metricsAddress, SecureServing: f.secureMetrics},
		HealthProbeBindAddress:              f.probeAddress,
		PprofBindAddress:                    f.pprofAddress,
		LeaderElection:                      f.leaderElect,
		LeaderElectionID:                    f.leaseName,
		LeaderElectionResourceLockInterface: lease,
		LeaseDuration:                       new(leaseDuration),
		RenewDeadline:                       new(renewDeadline),
		LeaderElectionReleaseOnCancel:       true,
		Cache:                               cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
	}
	if f.secureMetrics {
		options.Metrics.FilterProvider = onlyAuthorized
	}
	if namespaces := strings.Fields(strings.ReplaceAll(f.watchNamespaces, ",", " ")); len(namespaces) > 0 {
		options.Cache.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.Cache.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options, errors.Join(corev1.AddToScheme(options.Scheme), v1alpha1.AddToScheme(options.Scheme))
}
