package faults_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/test/faults/ledger"
)

const (
	// longestWait is the longest retry interval in the workload.
	longestWait = 2 * time.Second
	// batchLabel tells which batch a purge is for.
	batchLabel = "batch"
	// replayRate is low enough for faults to meet replays half way.
	replayRate = 5
)

func quorumLanes() []*lane {
	return []*lane{
		{name: "orders", queueType: v1alpha1.QueueTypeQuorum, consumed: true, retried: true},
		{name: "invoices", queueType: v1alpha1.QueueTypeQuorum, purged: true},
		{name: "payments", queueType: v1alpha1.QueueTypeQuorum, migrated: true},
		{name: "refunds", queueType: v1alpha1.QueueTypeQuorum, migrated: true, consumed: true},
	}
}

func allLanes() []*lane {
	return append(quorumLanes(),
		&lane{name: "mail", queueType: v1alpha1.QueueTypeClassic, consumed: true, retried: true},
		&lane{name: "stock", queueType: v1alpha1.QueueTypeClassic, purged: true},
		&lane{name: "reports", queueType: v1alpha1.QueueTypeClassic, migrated: true},
	)
}

// workload is the traffic, and the people who keep editing objects and running jobs.
// No TTL in it is short enough to run out, so only a purge may remove a message.
type workload struct {
	*tenant
	lanes   []*lane
	ledger  *ledger.Ledger
	traffic *traffic
	people  *background

	edits, migrations atomic.Int64
	// phases counts the times that a migration was seen to have moved on.
	phases atomic.Int64
}

// startWorkload begins at most so many migrations of each migrated lane.
func startWorkload(t *tenant, lanes []*lane, maxMigrations int) *workload {
	GinkgoHelper()
	w := &workload{tenant: t, lanes: lanes, ledger: ledger.New()}
	var objects []object
	for _, l := range lanes {
		spec := queueSpec{Type: l.queueType, MessageTTL: "1d", ApplyAs: v1alpha1.ApplyAsPolicy}
		if l.purged && l.queueType == v1alpha1.QueueTypeQuorum {
			// The backlog is soon past this limit, so that any walk without the lift shows as a loss.
			spec.DeliveryLimit = new(int32(1))
		}
		if l.migrated {
			spec.ApplyAs, spec.UpdateStrategy = v1alpha1.ApplyAsArguments, v1alpha1.UpdateMigrate
		}
		if objects = append(objects, t.newQueue(l.name, spec)); l.retried {
			objects = append(objects, t.newRetryPolicy(l.name, "500ms", "1s"))
		}
	}
	t.createReady(objects...)
	time.Sleep(topology.RootingTime) // Before that, RabbitMQ itself can lose what it has confirmed.

	w.traffic, w.people = startTraffic(t.vhost, w.ledger, lanes), newBackground()
	for i, l := range lanes {
		// A source for each loop keeps its choices the same for a seed, however the loops interleave.
		random := func(loop int) *rand.Rand { return newRandom(1 + 3*i + loop) }
		if l.migrated {
			w.keepMigrating(l, maxMigrations)
		} else {
			w.keepEditing(l, random(0))
		}
		if l.purged {
			w.keepPurging(l, random(1))
			w.keepReplaying(l.name + ".archive")
		}
		if l.retried {
			w.keepReplaying(l.name + ".parked")
		}
	}
	return w
}

// newRandom gives one of many streams that follow from Ginkgo's seed.
func newRandom(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), uint64(stream)))
}

// accepted reports whether a write went through. The API server may be down, but the write must be valid.
func accepted(err error) bool {
	GinkgoHelper()
	Expect(apierrors.IsInvalid(err)).To(BeFalse(), "%v", err)
	return err == nil
}

func (w *workload) keepEditing(l *lane, random *rand.Rand) {
	queue, retries := w.newQueue(l.name, queueSpec{}), w.newRetryPolicy(l.name)
	w.people.repeat(7*time.Second, func() {
		var err error
		if l.retried && random.IntN(2) == 0 {
			last := []v1alpha1.Interval{"1s", "1500ms", "2s"}[random.IntN(3)]
			err = w.edit(retries, func() { retries.Spec.Intervals = []v1alpha1.Interval{"500ms", last} })
		} else {
			err = w.edit(queue, func() { queue.Spec.MessageTTL = v1alpha1.Duration(fmt.Sprintf("%dd", 1+random.IntN(5))) })
		}
		if accepted(err) {
			w.edits.Add(1)
		}
	})
}

// keepMigrating lengthens a TTL that is an argument, each time that the last such edit is in force.
func (w *workload) keepMigrating(l *lane, maxMigrations int) {
	var lastPhase v1alpha1.MigrationPhase
	w.people.repeat(500*time.Millisecond, func() {
		queue := w.newQueue(l.name, queueSpec{})
		if w.refresh(queue) != nil {
			return
		}
		if migration := queue.Status.Migration; migration != nil && migration.Phase != lastPhase {
			lastPhase = migration.Phase
			w.phases.Add(1)
		}
		if readiness(queue).Status == metav1.ConditionTrue && int(queue.Generation) <= maxMigrations {
			longer := v1alpha1.Duration(fmt.Sprintf("%dd", queue.Generation+1))
			if accepted(w.edit(queue, func() { queue.Spec.MessageTTL = longer })) {
				w.migrations.Add(1)
			}
		}
	})
}

// job is one of either kind.
type job interface {
	object
	JobSpec() *v1alpha1.JobSpec
	JobStatus() *v1alpha1.JobStatus
}

// keepRunning creates the next job whenever the last has ended. next may return nil to wait.
func (w *workload) keepRunning(pause time.Duration, next func(number int) job) {
	var last job
	number := 0
	w.people.repeat(pause, func() {
		if last != nil {
			if err := w.refresh(last); !apierrors.IsNotFound(err) && (err != nil || !last.JobStatus().Phase.Ended()) {
				return
			}
		}
		if last = next(number); last != nil {
			number++
			accepted(w.k8s.Create(ctx, last)) // The audit goes by the jobs that exist.
		}
	})
}

// keepPurging gives each job a batch of its own, so that the audit can tell what each one did.
func (w *workload) keepPurging(l *lane, random *rand.Rand) {
	w.keepRunning(3*time.Second, func(batch int) job {
		if int(l.published.Load()) <= (batch+1)*batchSize {
			return nil
		}
		match := v1alpha1.MessageMatch{Headers: []v1alpha1.HeaderMatch{{Name: "batch", Value: strconv.Itoa(batch)}}}
		if random.IntN(2) == 0 {
			match = v1alpha1.MessageMatch{Expression: fmt.Sprintf("json.number / %d == %d", batchSize, batch)}
		}
		purge := w.newPurge(fmt.Sprintf("%s-%d", l.name, batch), l.name, match)
		purge.Labels = map[string]string{batchLabel: strconv.Itoa(batch)}
		if batch%2 == 0 {
			purge.Spec.Archive = &v1alpha1.Archive{QueueName: v1alpha1.QueueName(l.name + ".archive")}
		}
		switch random.IntN(8) {
		case 0:
			purge.Spec.DryRun = batch > 1 // The first two are real, so that the shortest run has one of each sort.
		case 1:
			purge.Spec.Survivors = v1alpha1.SurvivorsRepublish
		}
		return purge
	})
}

func (w *workload) keepReplaying(queue string) {
	w.keepRunning(6*time.Second, func(number int) job {
		if exists, _ := w.vhost.HasQueue(queue); !exists {
			return nil // The first purge declares the archive, or the broker is down.
		}
		return w.newReplay(fmt.Sprintf("%s-%d", queue, number), queue, replayRate)
	})
}

func (w *workload) migratedLanes() int {
	return len(slices.DeleteFunc(slices.Clone(w.lanes), func(l *lane) bool { return !l.migrated }))
}
