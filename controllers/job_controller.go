package controllers

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/vhost"
)

// progressInterval is the least time between a status write and the next that only tells of progress.
const progressInterval = time.Second

// jobName names a job of either kind.
type jobName struct {
	kind string
	types.NamespacedName
}

// jobs holds the runs of all jobs, each in a goroutine of its own. It is a Runnable of the manager.
type jobs struct {
	*core
	// ctx ends with the process.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	// mutex guards the maps, and what each run shares with its reconciler. It is never held across I/O.
	mutex sync.Mutex
	runs  map[jobName]*jobRun
	// nextPass has a channel for each vhost whose worker is awaited. It is closed when that begins a pass.
	nextPass map[vhost.Key]chan struct{}
}

func setupJobs(ctx context.Context, manager ctrl.Manager, c *core) error {
	j := &jobs{core: c, runs: map[jobName]*jobRun{}, nextPass: map[vhost.Key]chan struct{}{}}
	j.ctx, j.stop = context.WithCancel(context.Background())
	c.contributors = append(c.contributors, j.contribute)
	errs := []error{manager.Add(j)}
	for _, kind := range jobKinds {
		errs = append(errs,
			manager.GetFieldIndexer().IndexField(ctx, kind.newObject(), byLift, liftAddresses),
			ctrl.NewControllerManagedBy(manager).
				For(kind.newObject()).
				WatchesRawSource(c.newWaker(kind.name())).
				WithOptions(controller.Options{MaxConcurrentReconciles: reconcilesAtOnce}).
				Complete(sharded(c, kind.newObject, jobReconciler{j, kind})))
	}
	return errors.Join(errs...)
}

// Start blocks until ctx ends, and then until every run has given back what it holds.
func (j *jobs) Start(ctx context.Context) error {
	<-ctx.Done()
	j.mutex.Lock()
	j.stop()
	j.mutex.Unlock()
	j.running.Wait()
	return nil
}

// jobReconciler keeps the finalizer and the status of one kind of job, and starts and stops its runs.
type jobReconciler struct {
	*jobs
	kind jobKind
}

func (r jobReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	name, obj := jobName{r.kind.name(), request.NamespacedName}, r.kind.newObject()
	err := r.Get(ctx, request.NamespacedName, obj)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	run := r.runOf(name)
	if run != nil && run.ref.UID != string(obj.GetUID()) {
		// Its object went without waiting for the finalizer.
		if run.cancel(time.Now()); !run.isOver() {
			return ctrl.Result{}, nil
		}
		run = r.forget(name)
	}
	deleting, ended := obj.GetDeletionTimestamp() != nil, obj.JobStatus().Phase.Ended()
	switch {
	case apierrors.IsNotFound(err):
		return ctrl.Result{}, nil
	case deleting && (!hasJoined(obj) || run == nil && !ownsRecord(obj) && !obj.JobStatus().DeliveryLimitLifted):
		return ctrl.Result{}, r.setFinalizer(ctx, obj, false)
	case ended && !deleting:
		r.forget(name)
		return ctrl.Result{}, r.keepEnded(ctx, obj)
	case !hasJoined(obj):
		return ctrl.Result{}, r.setFinalizer(ctx, obj, true)
	case run == nil, deleting && run.isOver() && !run.wasCancelled():
		run = r.start(name, r.kind, obj, run)
	}
	if deleting {
		if run.cancel(obj.GetDeletionTimestamp().Time); run.isOver() {
			return ctrl.Result{}, r.setFinalizer(ctx, obj, false)
		}
	}
	run.setRate(r.kind.rate(obj))
	return r.showProgress(ctx, obj, run)
}

// ownsRecord reports whether a record must go with its job: no job of a generated name is ever created anew.
func ownsRecord(obj jobObject) bool { return obj.GetGenerateName() != "" && !obj.JobSpec().DryRun }

// keepEnded follows an edit of the rate with the status, and drops the finalizer if deletion has nothing to do.
func (r jobReconciler) keepEnded(ctx context.Context, obj jobObject) error {
	if obj.CommonStatus().ObservedGeneration == obj.GetGeneration() {
		return r.setFinalizer(ctx, obj, ownsRecord(obj))
	}
	before := obj.DeepCopyObject().(jobObject)
	readJobState(r.kind, before).write(r.kind, obj)
	return r.writeStatus(ctx, r.kind.name(), before, obj)
}

// showProgress writes the run's state once a second. The end and the lift cannot wait for that.
func (r jobReconciler) showProgress(ctx context.Context, obj jobObject, run *jobRun) (ctrl.Result, error) {
	before, state := obj.DeepCopyObject().(jobObject), run.current()
	was := before.JobStatus()
	urgent := state.phase.Ended() || state.lifted && !was.DeliveryLimitLifted
	if wait := time.Until(run.lastWrite.Add(progressInterval)); wait > 0 && !urgent {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	state.write(r.kind, obj)
	if err := r.writeStatus(ctx, r.kind.name(), before, obj); err != nil {
		return ctrl.Result{}, err
	}
	if obj.GetResourceVersion() != before.GetResourceVersion() {
		run.lastWrite = time.Now()
		if state.phase == v1alpha1.JobComplete && !was.Phase.Ended() {
			r.events.normal(run.ref, state.verdict.Reason, state.verdict.Message)
		}
	}
	return ctrl.Result{RequeueAfter: progressInterval}, nil
}

func (j *jobs) runOf(name jobName) *jobRun {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.runs[name]
}

// forget drops a run that is over, and returns nil.
func (j *jobs) forget(name jobName) *jobRun {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	delete(j.runs, name)
	return nil
}

// start begins a run. It goes on from the status, or from an earlier run of the same object, which knows more.
func (j *jobs) start(name jobName, kind jobKind, obj jobObject, earlier *jobRun) *jobRun {
	state := readJobState(kind, obj)
	if earlier != nil {
		state = earlier.current()
	}
	run := newJobRun(j, kind, obj.DeepCopyObject().(jobObject), state)
	if deleted := obj.GetDeletionTimestamp(); deleted != nil {
		run.cancel(deleted.Time)
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.runs[name] = run; j.ctx.Err() == nil {
		j.running.Go(run.run)
	}
	return run
}
