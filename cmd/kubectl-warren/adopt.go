package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/adopt"
	"github.com/warren-operator/warren/internal/broker"
)

type adoptFlags struct {
	vhostFlags
	uriFlags
	prefix string
}

func (p *plugin) adoptCommand() *cobra.Command {
	var f adoptFlags
	command := &cobra.Command{
		Use:   "adopt",
		Short: "Print ExpiringQueue manifests for the queues of a live vhost",
		Long: `Print ExpiringQueue manifests for the queues of a live vhost. Applying them changes nothing on the broker.

They say what each queue's own arguments and bindings say. What is left out is noted on standard error.`,
		Example: `  kubectl warren adopt > queues.yaml

  # One team's queues, through a port-forward
  kubectl warren adopt --vhost shop --prefix shop. --uri http://localhost:15672`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error { return p.adopt(command.Context(), &f) },
	}
	f.vhostFlags.register(p, command)
	f.uriFlags.register(command)
	command.Flags().StringVar(&f.prefix, "prefix", "", "Take only the queues whose names start with this")
	return command
}

func (p *plugin) adopt(ctx context.Context, f *adoptFlags) error {
	if err := p.connect(); err != nil {
		return err
	}
	at := place{broker: brokerKey(p.namespace, f.brokerRef()), vhost: f.vhost}
	vhost, err := p.reach(ctx, &f.uriFlags, at)
	if err != nil {
		return err
	}
	at.vhost = vhost.Name
	request := adopt.Request{Vhost: vhost.Name, BrokerRef: f.brokerRef(), Prefix: f.prefix}
	if request.Snapshot, err = vhost.Client.Snapshot(ctx, vhost.Name, broker.Reading{Routing: true}); err != nil {
		return explainDial(err)
	}
	if request.Holders, request.TakenNames, err = p.existingQueues(ctx, at); err != nil {
		note("Could not check for ExpiringQueues that exist already: %v", err)
	}
	manifests, notes := adopt.Queues(request)
	for _, text := range notes {
		note("%s", text)
	}
	if len(manifests) == 0 {
		note("Vhost %q has no queue to adopt.", vhost.Name)
	}
	for i := range manifests {
		manifests[i].Namespace = p.givenNamespace()
	}
	return p.printManifests(manifests)
}

// existingQueues finds who names the vhost's queues already, as far as the user may look, and which object names are taken.
func (p *plugin) existingQueues(ctx context.Context, at place) (holders map[string]string, taken map[string]bool, err error) {
	var list v1alpha1.ExpiringQueueList
	if err = p.k8s.List(ctx, &list); apierrors.IsForbidden(err) {
		err = p.k8s.List(ctx, &list, client.InNamespace(p.namespace))
	}
	holders, taken = map[string]string{}, map[string]bool{}
	for i := range list.Items {
		queue := &list.Items[i]
		if other := placeOfQueue(queue); other.broker == at.broker && other.vhost == at.vhost {
			holders[other.queue] = client.ObjectKeyFromObject(queue).String()
		}
		if queue.Namespace == p.namespace {
			taken[queue.Name] = true
		}
	}
	return holders, taken, err
}

func (p *plugin) printManifests(manifests []v1alpha1.ExpiringQueue) error {
	if p.output == formatJSON {
		return p.output.print(v1alpha1.ExpiringQueueList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: append([]v1alpha1.ExpiringQueue{}, manifests...),
		})
	}
	for i := range manifests {
		fmt.Println("---")
		if err := p.output.print(&manifests[i]); err != nil {
			return err
		}
	}
	return nil
}
