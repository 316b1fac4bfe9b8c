package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/sweep"
)

const (
	pollInterval = 200 * time.Millisecond
	// operatorPatience is how long a job may be without a status before the user is told.
	operatorPatience = 10 * time.Second
	// outagePatience is how long the API server may fail while a job is followed.
	outagePatience = time.Minute
	cleanUpTimeout = 15 * time.Second
)

// job is either kind of job.
type job interface {
	client.Object
	JobSpec() *v1alpha1.JobSpec
	JobStatus() *v1alpha1.JobStatus
}

func purgeJob(spec v1alpha1.MessagePurgeJobSpec) *v1alpha1.MessagePurgeJob {
	return &v1alpha1.MessagePurgeJob{TypeMeta: typeMeta("MessagePurgeJob"), Spec: spec}
}

func replayJob(spec v1alpha1.MessageReplayJobSpec) *v1alpha1.MessageReplayJob {
	return &v1alpha1.MessageReplayJob{TypeMeta: typeMeta("MessageReplayJob"), Spec: spec}
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

// nameStem starts the name of a job, such as purge-orders-.
func nameStem(purpose string, target v1alpha1.JobTarget) string {
	name := cmp.Or(target.ExpiringQueue, target.ParkingQueueOf, "queue")
	return purpose + "-" + strings.TrimRight(name[:min(len(name), 36)], ".-") + "-"
}

func readyOf(status *v1alpha1.CommonStatus) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady), &metav1.Condition{})
}

// jobFailure is a job that has failed, or waits for something that a person will not.
type jobFailure struct{ reason, message string }

func (f *jobFailure) Error() string {
	if hint := jobHints[f.reason]; hint != "" {
		return fmt.Sprintf("%s: %s\n%s", f.reason, f.message, hint)
	}
	return f.reason + ": " + f.message
}

// jobHints give the flag for the field that a job's message names.
var jobHints = map[string]string{
	v1alpha1.ReasonQueueConsumed:      "--while-consumed goes on beside the consumers.",
	v1alpha1.ReasonExpressionFailed:   "The flag for that is --skip-errors.",
	v1alpha1.ReasonDeliveryLimitFixed: republishHint,
	v1alpha1.ReasonQueueTooDeep:       republishHint,
}

const republishHint = "The flag for that is --republish. No dry run can count the matches then, so purge and replay also need --limit."

// create stores a job. One without a name gets a generated one.
func (p *plugin) create(ctx context.Context, j job, purpose string) error {
	j.SetNamespace(cmp.Or(j.GetNamespace(), p.namespace))
	if j.GetName() == "" {
		j.SetGenerateName(nameStem(purpose, j.JobSpec().Target))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Cut off halfway, the request could leave a job whose name nobody knows.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return p.k8s.Create(ctx, j)
}

// discard deletes a job, which stops it. It works after Ctrl-C too, and tells the user if it fails.
func (p *plugin) discard(ctx context.Context, j job) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	err := client.IgnoreNotFound(p.k8s.Delete(ctx, j, client.Preconditions{UID: new(j.GetUID())}))
	if err != nil {
		note("Job %s could not be deleted, so delete it yourself: %v", j.GetName(), err)
	}
	return err == nil
}

// await reads a job until it has ended. see gets each reading before that, and can end the wait with an error.
func (p *plugin) await(ctx context.Context, j job, see func(metav1.Condition) error) error {
	key, answered := client.ObjectKeyFromObject(j), time.Now()
	for {
		switch ready := readyOf(&j.JobStatus().CommonStatus); j.JobStatus().Phase {
		case v1alpha1.JobComplete:
			return nil
		case v1alpha1.JobFailed:
			return &jobFailure{ready.Reason, ready.Message}
		default:
			if err := cmp.Or(see(ready), sweep.Pause(ctx, pollInterval)); err != nil {
				return err
			}
		}
		switch err := p.k8s.Get(ctx, key, j); {
		case err == nil:
			answered = time.Now()
		case apierrors.IsNotFound(err):
			return fmt.Errorf("job %s was deleted before it ended", key.Name)
		case apierrors.IsForbidden(err), time.Since(answered) > outagePatience:
			return fmt.Errorf("cannot follow job %s any further: %w", key.Name, err)
		}
	}
}

// follow is await with a progress bar, and a line for each thing that the job waits for.
func (p *plugin) follow(ctx context.Context, j job, label string) error {
	bar, began, told := progress{label: label}, time.Now(), ""
	defer bar.clear()
	return p.await(ctx, j, func(ready metav1.Condition) error {
		status, waiting := j.JobStatus(), ""
		switch ready.Reason {
		case v1alpha1.ReasonTargetNotFound, v1alpha1.ReasonBrokerNotFound, v1alpha1.ReasonVhostNotFound, v1alpha1.ReasonAccessDenied:
			// Such a job would start by itself at some later time, when nobody is watching.
			if status.StartTime == nil {
				return &jobFailure{ready.Reason, ready.Message}
			}
		case v1alpha1.ReasonProgressing:
		case "":
			if time.Since(began) > operatorPatience {
				waiting = "no operator has picked up the job. Is Warren running, and does it watch this namespace?"
			}
		default:
			waiting = strings.TrimSuffix(ready.Message+". "+jobHints[ready.Reason], " ")
		}
		if waiting != "" && waiting != told {
			bar.clear()
			note("Waiting: %s", waiting)
		}
		if told = waiting; status.Phase == v1alpha1.JobRunning {
			done, total := headway(j)
			bar.show(done, total)
		}
		return nil
	})
}

// headway is how far a job has come. One with a limit ends at that many matches, however deep the queue is.
func headway(j job) (done, total int64) {
	status, limit := j.JobStatus(), j.JobSpec().Limit
	if replay, isReplay := j.(*v1alpha1.MessageReplayJob); isReplay && limit != nil && !replay.Spec.DryRun {
		return replay.Status.Replayed, *limit
	} else if limit != nil {
		return status.Matched, *limit
	}
	return status.Scanned, status.ReadyAtStart
}

func failedWith(err error, reason string) bool {
	failure, isFailure := errors.AsType[*jobFailure](err)
	return isFailure && failure.reason == reason
}
