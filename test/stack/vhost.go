package stack

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Vhost is an administrator's access to one virtual host. Its reads are current,
// not statistics, and none of them counts as a use of a queue.
type Vhost struct {
	Name   string
	broker *RabbitMQ
}

// Vhost names a virtual host, which need not exist yet.
func (r *RabbitMQ) Vhost(name string) *Vhost {
	return &Vhost{Name: name, broker: r}
}

// Create creates the vhost and gives the users every right in it.
func (v *Vhost) Create(users ...User) error {
	if err := send(v.broker, http.MethodPut, v.path("vhosts"), struct{}{}); err != nil {
		return err
	}
	for _, user := range append(users, v.broker.Admin) {
		if err := v.Grant(user); err != nil {
			return err
		}
	}
	return nil
}

// Grant gives a user every right in the vhost.
func (v *Vhost) Grant(user User) error {
	return v.Permit(user, Permissions{Configure: ".*", Write: ".*", Read: ".*"})
}

// Permissions are patterns for the names that a user may use in each way.
type Permissions struct {
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

// Permit replaces a user's rights in the vhost.
func (v *Vhost) Permit(user User, permissions Permissions) error {
	return send(v.broker, http.MethodPut, v.path("permissions", user.Name), permissions)
}

// SetDefaultQueueType sets the type of queues that are declared without one.
func (v *Vhost) SetDefaultQueueType(queueType string) error {
	return send(v.broker, http.MethodPut, v.path("vhosts"), map[string]string{"default_queue_type": queueType})
}

// Delete deletes the vhost and all that it holds.
func (v *Vhost) Delete() error {
	return v.broker.delete(v.path("vhosts"))
}

func (v *Vhost) path(resource string, names ...string) string {
	return apiPath(resource, append([]string{v.Name}, names...)...)
}

// Queue is a queue as the broker lists it.
type Queue struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	Durable    bool   `json:"durable"`
	AutoDelete bool   `json:"auto_delete"`
	Arguments  Table  `json:"arguments"`
	// Policy names the policy that applies, if any.
	Policy string `json:"policy"`
	// The counts lag on quorum queues. Vhost.Depth does not.
	Messages int `json:"messages"`
	Ready    int `json:"messages_ready"`
	Unacked  int `json:"messages_unacknowledged"`
}

// Queues lists the vhost's queues.
func (v *Vhost) Queues() ([]Queue, error) {
	list := v.path("queues") + "?disable_stats=true"
	for range 30 {
		began := time.Now()
		counted, err := get[[]Queue](v.broker, list+"&enable_queue_totals=true")
		if err != nil || time.Since(began) < time.Second {
			return counted, err
		}
		// When a queue takes a second to count, RabbitMQ answers with those that it has so far.
		if all, err := get[[]Queue](v.broker, list); err != nil || len(all) <= len(counted) {
			return counted, err
		}
	}
	return nil, errors.New("the broker keeps leaving queues out of its list")
}

// Queue finds one queue, or fails with ErrNotFound.
func (v *Vhost) Queue(name string) (Queue, error) {
	queues, err := v.Queues()
	if err != nil {
		return Queue{}, err
	}
	return find(queues, "queue "+name, func(q Queue) bool { return q.Name == name })
}

// HasQueue reports whether a queue exists.
func (v *Vhost) HasQueue(name string) (bool, error) {
	_, err := v.Queue(name)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// DeclareQueue declares a durable queue, as an application would. arguments may be nil.
func (v *Vhost) DeclareQueue(name string, arguments Table) error {
	return send(v.broker, http.MethodPut, v.path("queues", name), struct {
		Durable   bool  `json:"durable"`
		Arguments Table `json:"arguments,omitempty"`
	}{true, arguments})
}

// DeleteQueue deletes a queue and its messages.
func (v *Vhost) DeleteQueue(name string) error {
	return v.broker.delete(v.path("queues", name))
}

// Exchange is an exchange as the broker lists it.
type Exchange struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Durable   bool   `json:"durable"`
	Internal  bool   `json:"internal"`
	Arguments Table  `json:"arguments,omitempty"`
}

// Exchanges lists the vhost's exchanges, the built-in ones included.
func (v *Vhost) Exchanges() ([]Exchange, error) {
	return get[[]Exchange](v.broker, v.path("exchanges")+"?disable_stats=true")
}

// Exchange finds one exchange, or fails with ErrNotFound.
func (v *Vhost) Exchange(name string) (Exchange, error) {
	return get[Exchange](v.broker, v.path("exchanges", name)+"?disable_stats=true")
}

// DeclareExchange declares a durable exchange.
func (v *Vhost) DeclareExchange(name, exchangeType string) error {
	return send(v.broker, http.MethodPut, v.path("exchanges", name), Exchange{Name: name, Type: exchangeType, Durable: true})
}

// DeleteExchange deletes an exchange and its bindings.
func (v *Vhost) DeleteExchange(name string) error {
	return v.broker.delete(v.path("exchanges", name))
}

// Binding leads from an exchange to a queue or to another exchange.
type Binding struct {
	Source          string `json:"source"`
	Destination     string `json:"destination"`
	DestinationType string `json:"destination_type"`
	RoutingKey      string `json:"routing_key"`
	Arguments       Table  `json:"arguments,omitempty"`
	PropertiesKey   string `json:"properties_key"`
}

// Bindings lists the vhost's bindings, less the implicit ones of the default exchange.
func (v *Vhost) Bindings() ([]Binding, error) {
	bindings, err := get[[]Binding](v.broker, v.path("bindings"))
	return slices.DeleteFunc(bindings, func(b Binding) bool { return b.Source == "" }), err
}

// BindingsOf lists the bindings that lead to a queue.
func (v *Vhost) BindingsOf(queue string) ([]Binding, error) {
	bindings, err := v.Bindings()
	return slices.DeleteFunc(bindings, func(b Binding) bool {
		return b.DestinationType != "queue" || b.Destination != queue
	}), err
}

// Bind binds a queue to an exchange.
func (v *Vhost) Bind(queue, exchange, routingKey string) error {
	return send(v.broker, http.MethodPost, v.path("bindings", "e", exchange, "q", queue),
		map[string]string{"routing_key": routingKey})
}

// Unbind deletes a binding, or fails with ErrNotFound.
func (v *Vhost) Unbind(queue, exchange, routingKey string) error {
	bindings, err := v.BindingsOf(queue)
	if err != nil {
		return err
	}
	binding, err := find(bindings, "binding from "+exchange, func(b Binding) bool {
		return b.Source == exchange && b.RoutingKey == routingKey
	})
	if err != nil {
		return err
	}
	return v.broker.delete(v.path("bindings", "e", exchange, "q", queue, binding.PropertiesKey))
}

func find[Item any](items []Item, description string, matches func(Item) bool) (Item, error) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], nil
	}
	var none Item
	return none, fmt.Errorf("%s: %w", description, ErrNotFound)
}
