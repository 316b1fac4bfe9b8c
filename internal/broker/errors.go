package broker

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// maxReasonLength bounds what is repeated of RabbitMQ's own words.
const maxReasonLength = 400

// Error is a failure in words that are fit for a status: no password, and the
// same words for the same cause, so that repeating it writes nothing.
type Error struct {
	// Reason is one of the API's reasons.
	Reason  string
	Message string
}

func (e *Error) Error() string { return e.Message }

func fail(reason, format string, args ...any) *Error {
	return &Error{reason, fmt.Sprintf(format, args...)}
}

// ReasonOf gives the API's reason for an error of this package.
func ReasonOf(err error) string {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Reason
	}
	return v1alpha1.ReasonBrokerUnreachable
}

// unreachable words a network failure without the local port, which differs at each try.
func unreachable(what string, err error) *Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	cause := err.Error()
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		cause = "no answer in time"
	} else if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		cause = "the host name does not resolve: " + lookup.Name
	} else if operation, ok := errors.AsType[*net.OpError](err); ok {
		cause = operation.Err.Error()
	} else if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		cause = "its certificate has expired or is not valid yet" // The error would give the time of day.
	} else if _, isTLS := errors.AsType[*tls.CertificateVerificationError](err); !isTLS &&
		(strings.Contains(cause, "malformed") || strings.Contains(cause, `"`)) {
		cause = "the answer is not HTTP" // The error would quote it.
	}
	return fail(v1alpha1.ReasonBrokerUnreachable, "cannot reach %s: %s", what, printable(cause))
}

// printable makes another program's text safe for a terminal, and short.
func printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), maxReasonLength)], ""))
}

func vhostNotFound(vhost, user string) *Error {
	return fail(v1alpha1.ReasonVhostNotFound, "vhost %q does not exist, or user %q has no rights on it", vhost, user)
}
