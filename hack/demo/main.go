// Command demo applies the samples to a local stack, tells what happens on the
// broker, and fails if that is not what the samples promise.
package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/test/stack"
)

// scenes play in order, on one stack. Each has a file of its own.
var scenes = []struct {
	title string
	play  func(*stage) error
}{
	{"Connect to RabbitMQ", connect},
	{"Dead-letter what fails", deadLetter},
	{"Retry with growing waits", retry},
	{"Replay what was parked", replay},
	{"Remove chosen messages", purge},
	{"Expire messages, and then the queue", expiry},
}

func main() {
	stack.Main(run)
}

func run(ctx context.Context, servers *stack.Stack) error {
	vhost := servers.RabbitMQ.Vhost("/")
	if _, err := servers.CreateSecret(ctx, metav1.NamespaceDefault, vhost); err != nil {
		return err
	}
	operator, err := servers.StartOperator(ctx)
	if err != nil {
		return err
	}
	defer operator.Close()

	for i, scene := range scenes {
		fmt.Printf("\n%d. %s\n\n", i+1, scene.title)
		if err := scene.play(newStage(ctx, servers, operator, vhost)); err != nil {
			return fmt.Errorf("operator log:\n%s\nthe demo failed: %w", operator.Log(), err)
		}
	}
	fmt.Println("\nThat is all. `make dev` leaves the same stack running for you to try.")
	return nil
}
