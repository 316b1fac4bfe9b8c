package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// stage is what a scene works with.
type stage struct {
	ctx        context.Context
	kubernetes *stack.Kubernetes
	operator   *stack.Operator
	vhost      *stack.Vhost
	began      time.Time
}

func newStage(ctx context.Context, servers *stack.Stack, operator *stack.Operator, vhost *stack.Vhost) *stage {
	return &stage{ctx: ctx, kubernetes: servers.Kubernetes, operator: operator, vhost: vhost, began: time.Now()}
}

// say prints a line with the time since the scene began.
func (s *stage) say(format string, args ...any) {
	fmt.Printf("  %5.1fs  %s\n", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

// apply shows a sample, less its comments, and applies it.
func (s *stage) apply(sample string) error {
	path := "config/samples/" + sample
	manifest, err := os.ReadFile(stack.RepoPath(path))
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(manifest)) {
		if !strings.HasPrefix(line, "#") {
			fmt.Print("          | ", line)
		}
	}
	s.say("Applying %s.", path)
	return s.kubernetes.ApplyFile(s.ctx, metav1.NamespaceDefault, stack.RepoPath(path))
}

// until waits for done to report true.
func (s *stage) until(what string, done func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(s.ctx, 100*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return done() })
	if err != nil {
		return fmt.Errorf("waiting until %s: %w", what, err)
	}
	return nil
}

// untilCondition reads an object until a condition in status, which points into the object, is true.
func (s *stage) untilCondition(name string, object client.Object, status *v1alpha1.CommonStatus, condition string) error {
	return s.until(name+" is "+condition, func() (bool, error) {
		err := s.kubernetes.Client.Get(s.ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: name}, object)
		return meta.IsStatusConditionTrue(status.Conditions, condition), err
	})
}

func (s *stage) untilQueueIs(condition, name string) error {
	var queue v1alpha1.ExpiringQueue
	return s.untilCondition(name, &queue, &queue.Status.CommonStatus, condition)
}

func (s *stage) untilDepth(queue string, want int) error {
	return s.until(fmt.Sprintf("%s holds %d messages", queue, want), func() (bool, error) {
		depth, err := s.vhost.Depth(queue)
		return depth == want, err
	})
}

// showArguments prints a queue's arguments, and fails unless they include those wanted.
func (s *stage) showArguments(name string, want stack.Table) error {
	queue, err := s.vhost.Queue(name)
	if err != nil {
		return err
	}
	s.say("Ready. RabbitMQ has %s with %s.", name, strings.Trim(strings.TrimPrefix(fmt.Sprint(queue.Arguments), "map"), "[]"))
	for key, value := range want {
		if queue.Arguments[key] != value {
			return fmt.Errorf("%s should have %s %v", name, key, value)
		}
	}
	return nil
}
