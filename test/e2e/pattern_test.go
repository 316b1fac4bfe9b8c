package e2e_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	planner "github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("A policy's pattern", func() {
	It("matches exactly its names on RabbitMQ, however odd they are", func() {
		vhost := newEmptyScenario().vhost
		random := rand.New(rand.NewPCG(1, 2))
		// Short names of few pieces are often one another's prefixes, or would match one another if a piece went unescaped.
		pieces := append(strings.Split(`aAb.*+?|()[]{}^$\-#/% éè队🐇`, ""), "a", "a", "ab", `\Q`, `\E`, `\d`, "{2}", "(?i)", "[ab]")
		chosen := map[string]bool{}
		for len(chosen) < 120 {
			name := "q"
			for range random.IntN(4) {
				name += pieces[random.IntN(len(pieces))]
			}
			chosen[name] = random.IntN(2) == 0
		}
		var names []string
		for _, name := range slices.Sorted(maps.Keys(chosen)) {
			Expect(vhost.DeclareQueue(name, nil)).To(Succeed())
			if chosen[name] {
				names = append(names, name)
			}
		}

		Expect(vhost.PutPolicy(stack.Policy{
			Name: "chosen", Pattern: planner.Pattern(names), ApplyTo: "queues", Definition: stack.Table{"max-length": 5},
		})).To(Succeed())
		matched := map[string]bool{}
		for _, queue := range must(vhost.Queues()) {
			matched[queue.Name] = queue.Policy == "chosen"
		}
		Expect(matched).To(Equal(chosen))

		parsed, _ := planner.ParsePattern(must(vhost.Policy("chosen")).Pattern)
		Expect(parsed).To(Equal(names))
	})
})
