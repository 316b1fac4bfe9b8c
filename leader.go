package main

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
)

// +kubebuilder:rbac:roleName=warren-leader-election,namespace=warren-system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:roleName=warren-leader-election,namespace=warren-system,groups="",resources=events,verbs=create;patch

const (
	// leaseDuration is how long other replicas wait for a renewal before they take over.
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
)

// tenure is the Lease, and knows whether this process can still be its holder. The manager stops a
// deposed leader only after renewDeadline, in which one that was frozen would act on an outdated plan.
type tenure struct {
	resourcelock.Interface
	// renewed is when the last successful renewal was sent. It is nil while another holds the Lease.
	renewed atomic.Pointer[time.Time]
}

// open must be called before the manager starts.
func (t *tenure) open(manager ctrl.Manager, namespace, name string) (err error) {
	t.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(manager.GetConfig()), manager, leaderelection.Options{
		LeaderElection: true, LeaderElectionNamespace: namespace, LeaderElectionID: name, RenewDeadline: renewDeadline,
	})
	return err
}

func (t *tenure) hasLapsed() bool {
	renewed := t.renewed.Load()
	return renewed == nil || time.Since(*renewed) >= leaseDuration
}

func (t *tenure) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := t.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != t.Identity() {
		t.renewed.Store(nil)
	}
	return record, raw, err
}

func (t *tenure) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.note(record, t.Interface.Create(ctx, record))
}

func (t *tenure) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.note(record, t.Interface.Update(ctx, record))
}

func (t *tenure) note(written resourcelock.LeaderElectionRecord, err error) error {
	if err == nil && written.HolderIdentity == t.Identity() {
		t.renewed.Store(&written.RenewTime.Time)
	}
	return err
}
