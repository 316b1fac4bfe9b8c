// Package access is the one place that says which names an object may touch.
package access

import (
	"fmt"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// Check returns why objects in a namespace may not use a Broker, or nil if they may.
func Check(broker *v1alpha1.Broker, namespace string) error {
	if namespace != broker.Namespace {
		return fmt.Errorf("Broker %s/%s serves its own namespace alone", broker.Namespace, broker.Name) //nolint:staticcheck // Broker is the name of a kind.
	}
	return nil
}
