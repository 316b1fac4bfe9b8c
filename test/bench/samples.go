package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
)

const distinctSettings = 10

// sampleQueue is one queue of a workload.
type sampleQueue struct {
	objectName string
	name       string
	ttl        time.Duration
	maxLength  int64
	applyAs    v1alpha1.ApplyAs
	// vhost and expires may be empty.
	vhost   string
	expires v1alpha1.Duration
}

// sampleQueues is the same on every run. Its names are irregular, as real ones
// are: queue-1 to queue-1000 would fold into a flatteringly short policy pattern.
func sampleQueues(count int, applyAs v1alpha1.ApplyAs) []sampleQueue {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(words string) string {
		choices := strings.Fields(words)
		return choices[random.IntN(len(choices))]
	}

	var queues []sampleQueue
	for taken := map[string]bool{}; len(queues) < count; {
		parts := []string{
			pick("accounts ads audit billing catalog checkout crm fraud identity logistics media notify search support"),
			pick("address cart coupon device email image invoice order payment refund report session shipment ticket user"),
			pick("archived cancelled created deleted export failed import indexed requested sync updated verified"),
		}
		switch random.IntN(4) {
		case 0:
			parts = append(parts, pick("eu-west eu-north us-east us-west ap-south"))
		case 1:
			parts = append(parts, fmt.Sprintf("%08x", random.Uint32()))
		case 2:
			parts = append(parts, fmt.Sprint("v", 1+random.IntN(4)))
		}
		name := strings.Join(parts, pick(". . - _"))
		if taken[name] {
			continue
		}
		taken[name] = true
		setting := 1 + len(queues)%distinctSettings
		queues = append(queues, sampleQueue{
			objectName: fmt.Sprint("queue-", len(queues)),
			name:       name,
			ttl:        time.Duration(setting) * time.Hour,
			maxLength:  int64(setting) * 10_000,
			applyAs:    applyAs,
		})
	}
	return queues
}

func (q sampleQueue) object(namespace string) *v1alpha1.ExpiringQueue {
	return &v1alpha1.ExpiringQueue{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: q.objectName},
		Spec: v1alpha1.ExpiringQueueSpec{
			QueueName:  v1alpha1.QueueName(q.name),
			MessageTTL: v1alpha1.Duration(q.ttl.String()),
			Vhost:      v1alpha1.Name(q.vhost),
			Expires:    q.expires,
			MaxLength:  &q.maxLength,
			ApplyAs:    q.applyAs,
		},
	}
}
