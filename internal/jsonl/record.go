// Package jsonl writes and reads messages as JSON Lines: one JSON object on each line.
// What it writes, it reads back with the same bytes and the same header types.
package jsonl

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// The limits of a line that is read.
const (
	// MaxLineBytes holds a body of 128 MiB as base64. No RabbitMQ takes more by default.
	MaxLineBytes = 192 << 20
	// MaxHeaderBytes keeps the headers, with the properties, inside one AMQP frame of 128 KiB.
	MaxHeaderBytes = 120 << 10
	// MaxHeaderDepth and MaxHeaderEntries are what the AMQP client, and so a job, can read back.
	MaxHeaderDepth   = 32
	MaxHeaderEntries = 8192

	maxShortBytes = 255
)

// record is one line. It has exactly one of JSON, Body and BodyBase64.
type record struct {
	// DatabaseID is what a document database adds. It is ignored.
	DatabaseID json.RawMessage `json:"_id,omitempty"`

	RoutingKey shortText  `json:"routingKey"`
	Properties properties `json:"properties"`
	// Headers holds plain JSON, so that it can be queried. HeaderTypes has the same shape, and names what JSON cannot tell.
	Headers     json.RawMessage `json:"headers,omitempty"`
	HeaderTypes json.RawMessage `json:"headerTypes,omitempty"`

	JSON       json.RawMessage `json:"json,omitempty"`
	Body       *string         `json:"body,omitempty"`
	BodyBase64 *string         `json:"bodyBase64,omitempty"`
}

// properties have the names that a match expression knows them by.
type properties struct {
	MessageID       shortText `json:"message_id,omitempty"`
	CorrelationID   shortText `json:"correlation_id,omitempty"`
	ContentType     shortText `json:"content_type,omitempty"`
	ContentEncoding shortText `json:"content_encoding,omitempty"`
	Type            shortText `json:"type,omitempty"`
	ReplyTo         shortText `json:"reply_to,omitempty"`
	AppID           shortText `json:"app_id,omitempty"`
	UserID          shortText `json:"user_id,omitempty"`
	Expiration      shortText `json:"expiration,omitempty"`
	Timestamp       timestamp `json:"timestamp,omitzero"`
	Priority        uint8     `json:"priority,omitempty"`
	// DeliveryMode is always written. Left out, it means persistent.
	DeliveryMode *uint8 `json:"delivery_mode"`
}

// shortText is an AMQP short string. Some clients put raw bytes there, which are written as {"base64": "..."}.
type shortText string

type rawBytes struct {
	Base64 []byte `json:"base64"`
}

func (s shortText) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(s)) {
		return marshal(string(s))
	}
	return marshal(rawBytes{[]byte(s)})
}

func (s *shortText) UnmarshalJSON(data []byte) error {
	var raw rawBytes
	if data[0] == '{' && unmarshal(data, &raw) == nil {
		*s = shortText(raw.Base64)
	} else if json.Unmarshal(data, (*string)(s)) != nil {
		return fmt.Errorf("%s must be text in double quotes", excerpt(data))
	}
	if len(*s) > maxShortBytes {
		return fmt.Errorf("%s is longer than the %d bytes that a routing key or property may have", excerpt(data), maxShortBytes)
	}
	return nil
}

// timestamp is written as RFC 3339, or as a number where no calendar fits it, as when a publisher sent milliseconds.
type timestamp time.Time

func (t timestamp) IsZero() bool { return time.Time(t).IsZero() }

func (t timestamp) String() string {
	const year10000 = 253402300800
	if seconds := time.Time(t).Unix(); seconds < 0 || seconds >= year10000 {
		return strconv.FormatInt(seconds, 10)
	}
	return time.Time(t).UTC().Format(time.RFC3339)
}

func (t timestamp) MarshalJSON() ([]byte, error) { return marshal(t.String()) }

func (t *timestamp) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == "null" {
		return nil
	}
	_ = json.Unmarshal(data, &text) // A number stays as it is.
	at, err := parseTime(text)
	if *t = timestamp(at); err != nil {
		return fmt.Errorf("timestamp %s: %w", excerpt(data), err)
	}
	return nil
}

func parseTime(text string) (time.Time, error) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0), nil
	}
	// Databases put a space before the time, and write the offset in three ways. Without one, the zone would be a guess.
	for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
		if at, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(text, " ", "T", 1)); err == nil && at.Nanosecond() == 0 {
			return time.Unix(at.Unix(), 0), nil
		}
	}
	return time.Time{}, errors.New("write whole seconds with a time zone, as 2026-01-31T12:00:00Z, or as a number since 1970")
}

// excerpt is the start of a value, for an error.
func excerpt(data []byte) string {
	const most = 40
	if utf8.RuneCount(data) > most {
		return fmt.Sprintf("%.*s...", most, data)
	}
	return string(data)
}
