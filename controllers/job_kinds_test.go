package controllers

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// Brokers hold records under these keys. If one changes, a finished job runs again after an upgrade.
func TestRecordKeysStayAsTheyAre(t *testing.T) {
	g := NewWithT(t)
	spec := v1alpha1.JobSpec{Timeout: "1m", Match: v1alpha1.MessageMatch{
		MessageIDs: []string{"b", "a"}, Headers: []v1alpha1.HeaderMatch{{Name: "h", Value: "v"}},
		RoutingKey: new(v1alpha1.RoutingKey("k")), OlderThan: "1h", Expression: "true", All: true,
	}}
	const match = `{"messageIDs":["a","b"],"headers":[{"name":"h","value":"v"}],"routingKey":"k","olderThan":"1h","expression":"true","all":true}`
	place := jobPlace{queue: "orders"}

	purge := &v1alpha1.MessagePurgeJob{Spec: v1alpha1.MessagePurgeJobSpec{JobSpec: spec, Archive: &v1alpha1.Archive{QueueName: "removed"}}}
	g.Expect(recordKey(purgeJobs{}, purge, place).Work).To(Equal([]string{"MessagePurgeJob", "orders", match, `queue "removed"`}))

	for want, to := range map[string]*v1alpha1.ReplayDestination{
		"": nil, `queue "q"`: {QueueName: "q"}, `exchange "e" key ""`: {Exchange: "e", RoutingKey: new(v1alpha1.RoutingKey)},
	} {
		replay := &v1alpha1.MessageReplayJob{Spec: v1alpha1.MessageReplayJobSpec{JobSpec: spec, To: to}}
		g.Expect(recordKey(replayJobs{}, replay, place).Work).To(Equal([]string{"MessageReplayJob", "orders", match, want}))
	}
}
