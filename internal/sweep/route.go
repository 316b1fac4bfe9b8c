package sweep

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/match"
	"github.com/warren-operator/warren/internal/topology"
)

// The headers in which a copy keeps what it cannot carry in the usual place.
const (
	HeaderArchivedFrom = "x-warren-archived-from"
	HeaderExpiration   = "x-warren-expiration"
	HeaderUserID       = "x-warren-user-id"
	HeaderCC           = "x-warren-cc"
	HeaderBCC          = "x-warren-bcc"
)

// Parcel is a copy of a message, and where it goes.
type Parcel struct {
	To         topology.Destination
	RoutingKey string
	amqp.Publishing
}

// Route makes the Parcel for each match.
type Route struct {
	// fixed is the destination if all messages have the same.
	fixed topology.Destination
	// declare is set for an archive, whose messages must last for lifetime.
	declare  bool
	lifetime time.Duration
	// address finishes a parcel that holds the message's Copy and routing key, and goes to fixed.
	address func(*Parcel) error
}

// Parcel makes the copy of a message for this route. user is who will publish it.
func (r *Route) Parcel(message *amqp.Delivery, user string) (Parcel, error) {
	parcel := Parcel{r.fixed, message.RoutingKey, Copy(message, user)}
	var err error
	if r.address != nil {
		err = r.address(&parcel)
	}
	// A queue is reached through a fanout exchange, to which CC means nothing.
	if parcel.To.IsExchange {
		rename(parcel.Headers, "CC", HeaderCC)
	}
	return parcel, err
}

// Copy is a message as user can publish it again. Its headers are its own, and keep their types.
func Copy(message *amqp.Delivery, user string) amqp.Publishing {
	headers := make(amqp.Table, len(message.Headers))
	maps.Copy(headers, message.Headers)
	// A quorum queue adds these on delivery.
	delete(headers, "x-delivery-count")
	delete(headers, "x-acquired-count")
	rename(headers, "BCC", HeaderBCC)
	copied := amqp.Publishing{
		Headers: headers, Body: message.Body, ContentType: message.ContentType, ContentEncoding: message.ContentEncoding,
		DeliveryMode: message.DeliveryMode, Priority: message.Priority, CorrelationId: message.CorrelationId,
		ReplyTo: message.ReplyTo, Expiration: message.Expiration, MessageId: message.MessageId,
		Timestamp: message.Timestamp, Type: message.Type, UserId: message.UserId, AppId: message.AppId,
	}
	if copied.UserId != "" && copied.UserId != user { // The broker refuses another user's ID.
		headers[HeaderUserID], copied.UserId = copied.UserId, ""
	}
	return copied
}

func rename(headers amqp.Table, from, to string) {
	if value, found := headers[from]; found {
		headers[to] = value
		delete(headers, from)
	}
}

// Move sends each message to a queue as it is, with its history.
func Move(queue string) *Route { return &Route{fixed: topology.ToQueue(queue)} }

// Archive sends each message of source to a queue, which is declared if missing. A lifetime of zero is no limit.
func Archive(source, queue string, lifetime time.Duration) *Route {
	return &Route{fixed: topology.ToQueue(queue), declare: true, lifetime: lifetime, address: func(parcel *Parcel) error {
		parcel.Headers[HeaderArchivedFrom] = source
		// The message's own expiration would take it out of the archive.
		delete(parcel.Headers, HeaderExpiration)
		if parcel.Expiration != "" {
			parcel.Headers[HeaderExpiration], parcel.Expiration = parcel.Expiration, ""
		}
		if lifetime > 0 {
			parcel.Expiration = strconv.FormatInt(lifetime.Milliseconds(), 10)
		}
		return nil
	}}
}

// Replay sends each message to a queue or an exchange with fresh attempts. routingKey, if set, replaces its own.
func Replay(to topology.Destination, routingKey *string) *Route {
	return &Route{fixed: to, address: func(parcel *Parcel) error {
		if routingKey != nil {
			parcel.RoutingKey = *routingKey
		}
		refresh(parcel)
		return nil
	}}
}

// ReplayToOrigin sends each message to the queue that it was archived from or
// failed in, under the routing key that it had there. One that does not tell goes to fallback, if that is set.
func ReplayToOrigin(fallback string) *Route {
	return &Route{address: func(parcel *Parcel) error {
		origin, _ := parcel.Headers[HeaderArchivedFrom].(string)
		if death := lastFailure(parcel.Headers); origin == "" && death != nil {
			origin = death.Queue
			if death.RoutingKey != nil && len(*death.RoutingKey) <= topology.MaxNameBytes {
				parcel.RoutingKey = *death.RoutingKey
			}
		}
		if origin == "" {
			origin = fallback
		}
		if origin == "" || len(origin) > topology.MaxNameBytes {
			return Fail(v1alpha1.ReasonDestinationNotFound, "a match was neither dead-lettered nor archived, so it has no origin: set to.queueName")
		}
		parcel.To = topology.ToQueue(origin)
		refresh(parcel)
		return nil
	}}
}

var waitQueue = regexp.MustCompile(`\.retry\.[0-9]+-`)

// lastFailure passes over the ends of waits between retries, which are deaths to the broker too.
func lastFailure(headers amqp.Table) *match.Death {
	deaths := match.Deaths(headers)
	if len(deaths) == 0 {
		return nil
	}
	failed := slices.IndexFunc(deaths, func(death match.Death) bool {
		return death.Reason == "rejected" || !waitQueue.MatchString(death.Queue)
	})
	return &deaths[max(failed, 0)]
}

// refresh undoes what archiving did, and strips the death history unless the message goes back to where it was archived from.
func refresh(parcel *Parcel) {
	source, archived := parcel.Headers[HeaderArchivedFrom].(string)
	if archived {
		own, _ := parcel.Headers[HeaderExpiration].(string)
		parcel.Expiration = validExpiration(own)
		delete(parcel.Headers, HeaderExpiration)
		delete(parcel.Headers, HeaderArchivedFrom)
	}
	if !archived || parcel.To != topology.ToQueue(source) {
		maps.DeleteFunc(parcel.Headers, func(name string, _ any) bool {
			return name == "x-death" || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
		})
	}
}

// validExpiration drops what the broker would refuse. It comes from a header, which any publisher can set.
func validExpiration(text string) string {
	if milliseconds, err := strconv.ParseUint(text, 10, 63); err != nil || int64(milliseconds) > v1alpha1.MaxDuration.Milliseconds() {
		return ""
	}
	return text
}

func describe(to topology.Destination) string {
	if to.IsExchange {
		return "exchange " + strconv.Quote(to.Name)
	}
	return "queue " + strconv.Quote(to.Name)
}
