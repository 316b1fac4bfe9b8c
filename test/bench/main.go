// Command bench times the operator beside the floor: the least work that any
// operator must do for the same result, done directly on the same stack.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/warren-operator/warren/test/stack"
)

// concurrency is how many calls the floor has in flight, to match the operator's reconcile workers.
const concurrency = 8

// benchCase is one measurement. Each has a file of its own.
type benchCase struct {
	name string
	run  func(context.Context, *bench) ([]result, error)
}

var cases = []benchCase{
	{"queues-by-arguments", queuesByArguments},
	{"queues-by-policy", queuesByPolicy},
	{"streaming", streaming},
	{"own-settings", ownSettings},
	{"crowded", crowded},
	{"scale", atScale},
	{"trickle", trickle},
	{"retry-policies", retryPolicies},
	{"rejections", rejections},
	{"migrate", migrate},
	{"mid-size-messages", midSizeMessages},
	{"purge-peer", purgeBesidePeer},
	{"purge", purge},
	{"replay", replay},
	{"million", purgeMillion},
	{"large-messages", largeMessages},
	{"plugin", plugin},
}

// bench is what a case works with.
type bench struct {
	*stack.Stack
	scale float64
	peers peers
}

// size scales a case's full size, for a quick or a larger run.
func (b *bench) size(full int) int {
	return max(1, int(float64(full)*b.scale))
}

// result is one row of the table.
type result struct {
	work       string
	warren     time.Duration
	floor      time.Duration
	peakMemory int64
	// note holds what the columns cannot.
	note string
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	pattern := flag.String("cases", "", fmt.Sprintf("run the cases that match this `regexp`, of %v", names))
	scale := flag.Float64("scale", 1, "multiply each case's size by this `factor`")
	timeout := flag.Duration("timeout", 20*time.Minute, "give up on a case after this long")
	var peers peers
	peers.bindFlags()
	flag.Parse()

	wanted, err := regexp.Compile(*pattern)
	if err != nil {
		log.Fatalf("-cases: %v", err)
	}
	chosen := slices.DeleteFunc(cases, func(c benchCase) bool { return !wanted.MatchString(c.name) })
	if len(chosen) == 0 {
		log.Fatalf("-cases matches none of %v", names)
	}

	stack.Main(func(ctx context.Context, servers *stack.Stack) error {
		var results []result
		for _, c := range chosen {
			log.Printf("Running %s.", c.name)
			caseCtx, cancel := context.WithTimeout(ctx, *timeout)
			rows, err := c.run(caseCtx, &bench{Stack: servers, scale: *scale, peers: peers})
			cancel()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			for _, row := range rows {
				log.Print("  ", strings.Join(row.cells(), "  "))
			}
			results = append(results, rows...)
		}
		return printTable(results)
	})
}

func printTable(results []result) error {
	fmt.Printf("\nRabbitMQ %s, Kubernetes %s, %s/%s, %d cores\n\n",
		stack.RabbitMQVersion(), stack.KubernetesVersion(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "Work\tTime\tFloor\tRatio\tPeak memory\tNote")
	for _, row := range results {
		fmt.Fprintln(table, strings.Join(row.cells(), "\t"))
	}
	return table.Flush()
}

// cells leaves empty what was not measured.
func (r result) cells() []string {
	cells := []string{r.work, "", "", "", "", r.note}
	if r.warren > 0 {
		cells[1] = fmt.Sprintf("%.3f s", r.warren.Seconds())
	}
	if r.floor > 0 {
		cells[2], cells[3] = fmt.Sprintf("%.3f s", r.floor.Seconds()), fmt.Sprintf("%.2f", r.warren.Seconds()/r.floor.Seconds())
	}
	if r.peakMemory > 0 {
		cells[4] = fmt.Sprintf("%d MiB", r.peakMemory>>20)
	}
	return cells
}
