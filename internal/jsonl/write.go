package jsonl

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Line writes a message as one line, with its line feed.
func Line(message *amqp.Delivery) ([]byte, error) {
	r := record{RoutingKey: shortText(message.RoutingKey), Properties: properties{
		MessageID: shortText(message.MessageId), CorrelationID: shortText(message.CorrelationId),
		ContentType: shortText(message.ContentType), ContentEncoding: shortText(message.ContentEncoding),
		Type: shortText(message.Type), ReplyTo: shortText(message.ReplyTo), AppID: shortText(message.AppId),
		UserID: shortText(message.UserId), Expiration: shortText(message.Expiration),
		Timestamp: timestamp(message.Timestamp), Priority: message.Priority, DeliveryMode: &message.DeliveryMode,
	}}
	headers, types, err := plainTable(message.Headers)
	if err == nil && len(message.Headers) > 0 {
		r.Headers, err = marshal(headers)
	}
	if err == nil && types != nil {
		r.HeaderTypes, err = marshal(types)
	}
	if err != nil {
		return nil, err
	}
	embedded := isDocument(message.Body)
	switch {
	case embedded:
	case isText(message.Body):
		r.Body = new(string(message.Body))
	default:
		r.BodyBase64 = new(base64.StdEncoding.EncodeToString(message.Body))
	}
	line, err := marshal(r)
	if err != nil {
		return nil, err
	}
	if line = escapeControls(line); embedded {
		// The encoder would take the spaces out of the body.
		return slices.Concat(line[:len(line)-1], []byte(`,"json":`), message.Body, []byte("}\n")), nil
	}
	return append(line, '\n'), nil
}

func isText(body []byte) bool {
	return utf8.Valid(body) && !bytes.ContainsFunc(body, func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' })
}

// isDocument reports whether a body is JSON that can stand in the line byte for byte.
func isDocument(body []byte) bool {
	return len(body) > 1 && (body[0] == '{' || body[0] == '[') && len(bytes.TrimSpace(body)) == len(body) && utf8.Valid(body) &&
		!bytes.ContainsFunc(body, func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }) &&
		json.Valid(slices.Concat([]byte(`{"":`), body, []byte("}"))) && json.Valid(body) // In the line it nests one level deeper.
}

// escapeControls escapes the control characters that JSON allows and a terminal obeys.
func escapeControls(line []byte) []byte {
	if !bytes.ContainsFunc(line, unicode.IsControl) {
		return line
	}
	var escaped []byte
	for _, r := range string(line) {
		if unicode.IsControl(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// marshal leaves <, > and & as they are, for people who read the file.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
