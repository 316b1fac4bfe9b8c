package adopt

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/warren-operator/warren/internal/topology"
)

func classicQueues(names ...string) *topology.Snapshot {
	snapshot := &topology.Snapshot{Queues: map[string]*topology.Queue{}, Exchanges: map[string]topology.Exchange{"dlx": {}}}
	for _, name := range names {
		snapshot.Queues[name] = &topology.Queue{Name: name, Declaration: topology.Declaration{Type: topology.Classic, Durable: true}}
	}
	return snapshot
}

func TestArgumentsBecomeFieldsOnlyWhereThatIsExact(t *testing.T) {
	for arguments, fields := range map[string]string{
		`{"x-message-ttl":0,"x-expires":90001}`:                              `"messageTTL":"0s","expires":"1m30s1ms"`,
		`{"x-message-ttl":300000000000}`:                                     `"arguments":{"x-message-ttl":300000000000}`,
		`{"x-max-length-bytes":1500}`:                                        `"maxLengthBytes":"1500"`,
		`{"x-max-length-bytes":1073742848}`:                                  `"arguments":{"x-max-length-bytes":1073742848}`,
		`{"x-max-priority":0,"x-single-active-consumer":false}`:              `"arguments":{"x-max-priority":0,"x-single-active-consumer":false}`,
		`{"x-dead-letter-exchange":"dlx"}`:                                   `"deadLetter":{"exchange":"dlx"}`,
		`{"x-dead-letter-exchange":"missing"}`:                               `"arguments":{"x-dead-letter-exchange":"missing"}`,
		`{"x-dead-letter-exchange":""}`:                                      `"arguments":{"x-dead-letter-exchange":""}`,
		`{"x-void":"undefined","x-null":{"a":null},"x-kept":[1.5,"no","1"]}`: `"arguments":{"x-kept":[1.5,"no","1"]}`,
	} {
		g, snapshot := NewWithT(t), classicQueues("orders")
		g.Expect(json.Unmarshal([]byte(arguments), &snapshot.Queues["orders"].Arguments)).To(Succeed())
		manifests, _ := Queues(Request{Snapshot: snapshot, Vhost: "/"})
		g.Expect(json.Marshal(manifests[0].Spec)).To(MatchJSON(`{"vhost":"/","type":"classic",`+fields+`}`), arguments)
	}
}

func TestWhatIsLeftOutIsNoted(t *testing.T) {
	g, snapshot := NewWithT(t), classicQueues("busy", "down", "released")
	snapshot.Queues["down"].Down, snapshot.Queues["released"].Policy = true, "warren.abc.settings.123"
	for i := range maxBindings + 2 {
		snapshot.Bindings = append(snapshot.Bindings, topology.Binding{Source: "dlx", Destination: topology.ToQueue("busy"), RoutingKey: fmt.Sprint(i)})
	}
	manifests, notes := Queues(Request{Snapshot: snapshot})
	g.Expect(manifests).To(HaveExactElements(HaveField("Spec.Bindings", HaveLen(maxBindings))))
	g.Expect(notes).To(HaveExactElements(ContainSubstring("left out 2 bindings"), ContainSubstring("is down"), ContainSubstring("Warren's policy")))
}

func TestObjectNamesAreValidAndUnique(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		NewWithT(t).Expect(seed.Set("1")).To(Succeed())
	}
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		snapshot := classicQueues(rapid.SliceOf(rapid.StringMatching(`[abA._é -]{1,3}|[aB-]{50,70}`)).Draw(t, "names")...)
		// A queue may have the very name that another's object would get.
		lookalike := "x-" + topology.Digest("/", "X")
		for name, queue := range classicQueues("X", lookalike).Queues {
			snapshot.Queues[name] = queue
		}
		manifests, _ := Queues(Request{Snapshot: snapshot, Vhost: "/", TakenNames: map[string]bool{"a": true}})
		objects, queues := map[string]bool{"a": true}, map[string]bool{}
		for _, manifest := range manifests {
			g.Expect(validation.IsDNS1123Subdomain(manifest.Name)).To(BeEmpty())
			g.Expect(objects).NotTo(HaveKey(manifest.Name))
			g.Expect(snapshot.Queues).To(HaveKey(manifest.QueueName()))
			objects[manifest.Name], queues[manifest.QueueName()] = true, true
		}
		g.Expect(queues).To(HaveLen(len(snapshot.Queues)))
	})
}
