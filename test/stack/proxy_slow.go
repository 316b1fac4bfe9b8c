package stack

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Slow delays every byte in each direction, until Restore.
func (p *Proxy) Slow(delay time.Duration) error {
	var errs []error
	for _, link := range p.links {
		for _, stream := range []string{"upstream", "downstream"} {
			toxic := fmt.Sprintf(`{"type": "latency", "stream": %q, "attributes": {"latency": %d}}`, stream, delay.Milliseconds())
			_, err := link.Toxics.AddToxicJson(strings.NewReader(toxic))
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
