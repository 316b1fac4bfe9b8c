// Package adopt describes live queues as ExpiringQueues whose application changes nothing on the broker. It does no I/O.
package adopt

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// Request says what to adopt, and what the cluster has already.
type Request struct {
	Snapshot  *topology.Snapshot
	Vhost     string
	BrokerRef v1alpha1.BrokerReference
	// Prefix limits the queues to those whose names start with it.
	Prefix string
	// Holders gives the object that names a queue already, by the queue's name.
	Holders map[string]string
	// TakenNames are the names of the ExpiringQueues in the namespace that the manifests are for.
	TakenNames map[string]bool
}

// Queues gives the manifests in the order of the queues' names, and a note on each thing that they leave out.
func Queues(request Request) (manifests []v1alpha1.ExpiringQueue, notes []string) {
	snapshot := request.Snapshot
	bindings := map[topology.Destination][]topology.Binding{}
	for _, binding := range snapshot.Bindings {
		bindings[binding.Destination] = append(bindings[binding.Destination], binding)
	}
	sources, taken := snapshot.AllSources(), map[string]bool{}
	maps.Copy(taken, request.TakenNames)
	for _, name := range slices.Sorted(maps.Keys(snapshot.Queues)) {
		if !strings.HasPrefix(name, request.Prefix) {
			continue
		}
		queue := snapshot.Queues[name]
		if why := whyNot(queue, request.Holders[name]); why != "" {
			notes = append(notes, fmt.Sprintf("skipped queue %q: %s", name, why))
			continue
		}
		d := describe(snapshot, queue, sources[name], bindings[topology.ToQueue(name)])
		for _, note := range d.notes {
			notes = append(notes, fmt.Sprintf("queue %q: %s", name, note))
		}
		object := objectName(request.Vhost, name, taken, snapshot.Queues)
		if taken[object] = true; object != name {
			d.spec.QueueName = v1alpha1.QueueName(name)
		}
		d.spec.BrokerRef, d.spec.Vhost = request.BrokerRef, v1alpha1.Name(request.Vhost)
		manifests = append(manifests, v1alpha1.ExpiringQueue{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ExpiringQueue"},
			ObjectMeta: metav1.ObjectMeta{Name: object}, Spec: d.spec,
		})
	}
	return manifests, notes
}

func whyNot(queue *topology.Queue, holder string) string {
	ownArgument := slices.ContainsFunc(slices.Collect(maps.Keys(queue.Arguments)), func(name string) bool {
		return strings.HasPrefix(name, "x-warren-")
	})
	switch {
	case holder != "":
		return "ExpiringQueue " + holder + " names it already"
	case strings.HasPrefix(queue.Name, topology.ReservedPrefix), ownArgument:
		return "it is one of Warren's own"
	case queue.Exclusive:
		return "it is exclusive to a connection"
	case strings.HasPrefix(queue.Name, "amq."):
		return "RabbitMQ reserves names that start with amq."
	case queue.Down:
		return "it is down, so the broker may not tell all about it"
	case queue.Type != topology.Classic && queue.Type != topology.Quorum:
		return fmt.Sprintf("it is of the type %q, and Warren manages classic and quorum queues", queue.Type)
	case strings.HasPrefix(queue.Policy, topology.ReservedPrefix):
		return fmt.Sprintf("it has settings from Warren's policy %q, which a manifest without them could take away", queue.Policy)
	case !isWritable(queue.Name):
		return "its name has a character that a manifest cannot hold"
	default:
		return ""
	}
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// objectName is the queue's name where Kubernetes allows it. Any other ends in a digest, so that
// Orders and orders stay apart and no name depends on which other queues exist.
func objectName(vhost, queue string, taken map[string]bool, queues map[string]*topology.Queue) string {
	if len(validation.IsDNS1123Subdomain(queue)) == 0 && !taken[queue] {
		return queue
	}
	const maxStem = 52 // With the digest, the name fits a label.
	stem := notInLabel.ReplaceAllString(strings.ToLower(queue), "-")
	stem = stem[:min(len(stem), maxStem)]
	for name := queue; ; {
		name = strings.TrimLeft(strings.TrimRight(stem, "-")+"-"+topology.Digest(vhost, name), "-")
		if !taken[name] && queues[name] == nil {
			return name
		}
	}
}
