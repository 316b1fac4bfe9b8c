package broker

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// oldestSupported is the first release in which a dead-letter cycle with a rejection in it loses nothing.
var oldestSupported = version.MustParseGeneric("3.13.3")

// Info is what a cluster says of itself.
type Info struct {
	Version     string `json:"rabbitmq_version"`
	ClusterName string `json:"cluster_name"`
	// DefaultQueueType is the node's, which a vhost may override. RabbitMQ 3 does not tell it.
	DefaultQueueType string `json:"default_queue_type"`
}

// Before4 reports whether the cluster runs RabbitMQ 3.
func (i Info) Before4() bool {
	parsed, err := version.ParseGeneric(i.Version)
	return err == nil && parsed.Major() < 4
}

// Info reads the cluster's version, and refuses one that Warren does not support.
func (c *Client) Info(ctx context.Context) (Info, error) {
	var info Info
	err := c.get(ctx, apiPath("overview")+"?disable_stats=true&columns=rabbitmq_version,cluster_name,default_queue_type", &info)
	if err != nil && !errors.Is(err, errNotFound) {
		return Info{}, err
	}
	parsed, err := version.ParseGeneric(info.Version)
	if err != nil {
		return Info{}, c.notRabbitMQ()
	}
	info.Version, info.ClusterName = printable(info.Version), printable(info.ClusterName)
	if parsed.LessThan(oldestSupported) {
		return info, fail(v1alpha1.ReasonUnsupportedVersion, "RabbitMQ is at %s: upgrade it to %s or later", info.Version, oldestSupported)
	}
	return info, nil
}

// VhostsWithPolicies lists the vhosts that hold policies of an owner, with repeats.
// It fails for a user without the policymaker tag.
func (c *Client) VhostsWithPolicies(ctx context.Context, owner string) ([]string, error) {
	var policies []struct {
		Name  string `json:"name"`
		Vhost string `json:"vhost"`
	}
	if err := c.get(ctx, apiPath("policies")+"?columns=name,vhost", &policies); err != nil {
		return nil, err
	}
	var vhosts []string
	for _, policy := range policies {
		if topology.PolicyOwner(policy.Name) == owner {
			vhosts = append(vhosts, policy.Vhost)
		}
	}
	return vhosts, nil
}

// DefaultQueueType gives the type of a queue that is declared in the vhost without one.
func (c *Client) DefaultQueueType(ctx context.Context, vhost string, info Info) (string, error) {
	// A policymaker may read the list of vhosts, but not one by its name.
	var vhosts []struct {
		Name string `json:"name"`
		Type string `json:"default_queue_type"`
	}
	if err := c.get(ctx, apiPath("vhosts")+"?disable_stats=true&columns=name,default_queue_type", &vhosts); err != nil {
		return "", err
	}
	for _, listed := range vhosts {
		if listed.Name == vhost && listed.Type != "" && listed.Type != "undefined" {
			return listed.Type, nil
		}
	}
	if info.DefaultQueueType != "" {
		return info.DefaultQueueType, nil
	}
	return topology.Classic, nil
}
