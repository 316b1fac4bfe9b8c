package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	strictjson "sigs.k8s.io/json"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// Read calls use with each message and the number of its line, up to the first error.
// The input is UTF-8, or UTF-16 with a byte-order mark. Blank lines are passed over.
func Read(input io.Reader, use func(line int, message *amqp.Delivery) error) error {
	lines := bufio.NewScanner(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, MaxLineBytes)
	lines.Split(splitLines())
	number := 1
	for ; lines.Scan() && lines.Err() == nil; number++ {
		// Files that were joined with cat have a byte-order mark in the middle.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		message, err := parse(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if err := use(number, message); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: it is longer than %d MiB", number, MaxLineBytes>>20)
	}
	return lines.Err()
}

// splitLines is bufio.ScanLines, which would search a long line from its start after each small read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func parse(line []byte) (*amqp.Delivery, error) {
	var r record
	switch {
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return nil, errors.New("it is not UTF-8: save the file as UTF-8, and put a binary body in bodyBase64")
	case line[0] != '{' || line[len(line)-1] != '}':
		return nil, errors.New("it is not a whole JSON object: write each message on one line, as jq -c does, with no list around them and no comma after")
	}
	if err := unmarshal(line, &r); err != nil && bytes.Contains(line, []byte("}\r{")) {
		return nil, errors.New("its messages are parted by carriage returns alone: save the file with LF or CRLF line endings")
	} else if err != nil {
		return nil, err
	}
	p := &r.Properties
	message := &amqp.Delivery{
		RoutingKey: string(r.RoutingKey), MessageId: string(p.MessageID), CorrelationId: string(p.CorrelationID),
		ContentType: string(p.ContentType), ContentEncoding: string(p.ContentEncoding), Type: string(p.Type),
		ReplyTo: string(p.ReplyTo), AppId: string(p.AppID), UserId: string(p.UserID), Expiration: string(p.Expiration),
		Timestamp: time.Time(p.Timestamp), Priority: p.Priority, DeliveryMode: *cmp.Or(p.DeliveryMode, new(amqp.Persistent)),
	}
	var headersErr, bodyErr error
	message.Headers, headersErr = r.headers()
	message.Body, bodyErr = r.body()
	return message, cmp.Or(headersErr, bodyErr, checkForBroker(message))
}

// unmarshal refuses an unknown field and a repeated one, either of which would be lost without a word.
func unmarshal(data []byte, into any) error {
	faults, err := strictjson.UnmarshalStrict(data, into)
	if isSyntax, offset := strictjson.SyntaxErrorOffset(err); isSyntax {
		return fmt.Errorf("it is not JSON at byte %d: %w", offset, err)
	} else if wrong, isType := errors.AsType[*json.UnmarshalTypeError](err); isType {
		return fmt.Errorf("%s cannot be the JSON %s", cmp.Or(wrong.Field, "a value"), excerpt([]byte(wrong.Value)))
	} else if len(faults) > 0 {
		return fmt.Errorf("%.200s", faults[0].Error())
	}
	return err
}

func isGiven(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func (r *record) headers() (amqp.Table, error) {
	if !isGiven(r.Headers) {
		return nil, nil
	}
	tooLarge := fmt.Errorf("the headers are larger than %d KiB", MaxHeaderBytes>>10)
	// No escaping makes JSON this much longer than AMQP, so such headers need not be decoded.
	if max(len(r.Headers), len(r.HeaderTypes)) > 8*MaxHeaderBytes {
		return nil, tooLarge
	}
	var values, kinds map[string]any
	if err := unmarshal(r.Headers, &values); err != nil {
		return nil, fmt.Errorf("headers: %w", err)
	}
	if isGiven(r.HeaderTypes) {
		if err := unmarshal(r.HeaderTypes, &kinds); err != nil {
			return nil, fmt.Errorf("headerTypes: %w", err)
		}
	}
	var reader headerReader
	table, err := reader.table(values, kinds, 0)
	if err == nil && reader.size > MaxHeaderBytes {
		err = tooLarge
	}
	return table, err
}

func (r *record) body() ([]byte, error) {
	switch hasJSON, hasText, hasBase64 := isGiven(r.JSON), r.Body != nil, r.BodyBase64 != nil; {
	case hasJSON && !hasText && !hasBase64:
		return r.JSON, nil
	case hasText && !hasJSON && !hasBase64:
		return []byte(*r.Body), nil
	case hasBase64 && !hasJSON && !hasText:
		body, err := base64.StdEncoding.DecodeString(*r.BodyBase64)
		if err != nil {
			return nil, fmt.Errorf("bodyBase64: %w", err)
		}
		return body, nil
	default:
		return nil, errors.New("give exactly one of json, body and bodyBase64")
	}
}

// checkForBroker finds what RabbitMQ would refuse halfway through a file.
func checkForBroker(message *amqp.Delivery) error {
	if message.DeliveryMode > amqp.Persistent {
		return errors.New("delivery_mode must be 1 for transient or 2 for persistent")
	}
	if text := message.Expiration; text != "" {
		if ms, err := strconv.ParseInt(text, 10, 64); err != nil || ms < 0 || ms > v1alpha1.MaxDuration.Milliseconds() {
			return fmt.Errorf(`expiration %q must be milliseconds, such as "60000", and at most ten years`, text)
		}
	}
	if copies, given := message.Headers["CC"]; given {
		if _, isList := copies.([]any); !isList {
			return errors.New(`header "CC" must be a list of routing keys`)
		}
	}
	return nil
}
