package main

import (
	"context"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// renewDeadline is how long a renewal counts. The rest of leaseDuration lets a last write reach the broker.
	renewDeadline = 10 * time.Second
)

// tenure is the Lease, and knows whether this process can still be its holder. The manager takes
// seconds to stop a deposed leader, in which that and its successor would undo each other's work.
type tenure struct {
	*resourcelock.LeaseLock
	// term is nil while another holds the Lease.
	term atomic.Pointer[term]
}

// term is a time in which no other process can have led.
type term struct {
	began time.Time
	// renewed is when the last successful renewal was sent.
	renewed time.Time
}

func (t *term) lasts() bool { return t != nil && time.Since(t.renewed) < renewDeadline }

// open must be called before the manager starts.
func (t *tenure) open(manager ctrl.Manager, namespace, name string) error {
	lock, err := leaderelection.NewResourceLock(rest.CopyConfig(manager.GetConfig()), manager, leaderelection.Options{
		LeaderElection: true, LeaderElectionNamespace: namespace, LeaderElectionID: name, RenewDeadline: renewDeadline,
		LeaderElectionResourceLock: resourcelock.LeasesResourceLock,
	})
	if err == nil {
		t.LeaseLock = lock.(*resourcelock.LeaseLock)
	}
	return err
}

// HasLedSince implements vhost.Leadership.
func (t *tenure) HasLedSince(start time.Time) bool {
	current := t.term.Load()
	return current.lasts() && !current.began.After(start)
}

// HoldsLease implements vhost.Leadership. It goes past the lock, whose copy of the Lease belongs to the elector.
func (t *tenure) HoldsLease(ctx context.Context) bool {
	lease, err := t.Client.Leases(t.LeaseMeta.Namespace).Get(ctx, t.LeaseMeta.Name, metav1.GetOptions{})
	return err == nil && resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec).HolderIdentity == t.Identity()
}

func (t *tenure) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := t.LeaseLock.Get(ctx)
	if err == nil && record.HolderIdentity != t.Identity() {
		t.term.Store(nil)
	}
	return record, raw, err
}

func (t *tenure) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	t.term.Store(nil) // Another may have held the Lease that was deleted.
	return t.note(record, t.LeaseLock.Create(ctx, record))
}

func (t *tenure) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.note(record, t.LeaseLock.Update(ctx, record))
}

func (t *tenure) note(written resourcelock.LeaderElectionRecord, err error) error {
	if err == nil && written.HolderIdentity == t.Identity() {
		next := term{began: time.Now(), renewed: written.RenewTime.Time}
		if current := t.term.Load(); current.lasts() {
			next.began = current.began
		}
		t.term.Store(&next)
	}
	return err
}

// unopposed is the leadership of a process that takes part in no election.
type unopposed struct{}

func (unopposed) HasLedSince(time.Time) bool      { return true }
func (unopposed) HoldsLease(context.Context) bool { return true }
