package stack

import "net/http"

// Policy is a policy or an operator policy.
type Policy struct {
	Name       string `json:"name"`
	Pattern    string `json:"pattern"`
	ApplyTo    string `json:"apply-to,omitempty"`
	Priority   int    `json:"priority"`
	Definition Table  `json:"definition"`
}

// Policies lists the vhost's policies.
func (v *Vhost) Policies() ([]Policy, error) {
	return get[[]Policy](v.broker, v.path("policies"))
}

// Policy finds one policy, or fails with ErrNotFound.
func (v *Vhost) Policy(name string) (Policy, error) {
	return get[Policy](v.broker, v.path("policies", name))
}

// PolicyOf is the policy that the broker applies to a queue, or the zero Policy if there is none.
func (v *Vhost) PolicyOf(queue string) (Policy, error) {
	live, err := v.Queue(queue)
	if err != nil || live.Policy == "" {
		return Policy{}, err
	}
	return v.Policy(live.Policy)
}

// PutPolicy creates or replaces a policy.
func (v *Vhost) PutPolicy(policy Policy) error {
	return send(v.broker, http.MethodPut, v.path("policies", policy.Name), policy)
}

// DeletePolicy deletes a policy.
func (v *Vhost) DeletePolicy(name string) error {
	return v.broker.delete(v.path("policies", name))
}

// OperatorPolicies lists the vhost's operator policies.
func (v *Vhost) OperatorPolicies() ([]Policy, error) {
	return get[[]Policy](v.broker, v.path("operator-policies"))
}

// PutOperatorPolicy creates or replaces an operator policy, whose ApplyTo must name queues.
func (v *Vhost) PutOperatorPolicy(policy Policy) error {
	return send(v.broker, http.MethodPut, v.path("operator-policies", policy.Name), policy)
}

// DeleteOperatorPolicy deletes an operator policy.
func (v *Vhost) DeleteOperatorPolicy(name string) error {
	return v.broker.delete(v.path("operator-policies", name))
}
