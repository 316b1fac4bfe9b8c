// Package broker is the only code that dials RabbitMQ, over the management
// API and over AMQP.
package broker

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// RabbitMQ's standard ports.
const (
	amqpPort  = "5672"
	amqpsPort = "5671"
	httpPort  = "15672"
	httpsPort = "15671"
)

// Endpoint is how to reach one RabbitMQ cluster.
type Endpoint struct {
	management url.URL
	amqp       url.URL
	username   string
	password   string
	tls        *tls.Config
}

// String gives the management address, and so keeps the password out of any formatted output.
func (e Endpoint) String() string { return e.management.String() }

// Username is the user that Warren logs in as.
func (e Endpoint) Username() string { return e.username }

// secretData is the content of a Secret.
type secretData map[string][]byte

// line returns a value without the line ending and byte-order mark that editors and echo add.
func (d secretData) line(key string) string {
	return strings.TrimRight(strings.TrimPrefix(string(d[key]), "\uFEFF"), "\r\n")
}

func (d secretData) word(key string) string { return strings.TrimSpace(d.line(key)) }

// NewEndpoint reads the data of a Broker's Secret and of its TLS Secret, which
// is nil if there is none. No error repeats a value, since any may hold a password.
func NewEndpoint(credentials, certificates map[string][]byte) (Endpoint, error) {
	data := secretData(credentials)
	e := Endpoint{username: data.word("username"), password: data.line("password")}
	var err error
	switch {
	case data.word("uri") != "":
		err = e.readURIs(data)
	case data.word("host") != "":
		err = e.readHost(data, certificates != nil)
	default:
		err = errors.New("it needs the key uri (the management URL) or the key host")
	}
	switch {
	case err != nil:
		return Endpoint{}, err
	case e.username == "" || e.password == "":
		return Endpoint{}, errors.New("it needs the keys username and password")
	case certificates != nil && e.management.Scheme != "https" && e.amqp.Scheme != "amqps":
		return Endpoint{}, errors.New("the Broker has a tlsSecretRef, but uri does not start with https://")
	}
	if e.tls, err = readTLS(certificates); err != nil {
		return Endpoint{}, err
	}
	return e, nil
}

func (e *Endpoint) readURIs(data secretData) error {
	management := parseURL(data.word("uri"), "http", "https")
	if management == nil {
		return errors.New("uri must be the management URL, such as http://rabbitmq:15672")
	}
	prefix := strings.TrimSuffix(strings.TrimRight(management.Path, "/"), "/api")
	e.management = url.URL{Scheme: management.Scheme, Host: management.Host, Path: prefix}

	amqp := &url.URL{Scheme: "amqp"}
	if management.Scheme == "https" {
		amqp.Scheme = "amqps"
	}
	if text := data.word("amqpUri"); text != "" {
		if amqp = parseURL(text, "amqp", "amqps"); amqp == nil {
			return errors.New("amqpUri must be an AMQP URL, such as amqp://rabbitmq:5672")
		}
	}
	port := amqpPort
	if amqp.Scheme == "amqps" {
		port = amqpsPort
	}
	host := net.JoinHostPort(cmp.Or(amqp.Hostname(), management.Hostname()), cmp.Or(amqp.Port(), port))
	e.amqp = url.URL{Scheme: amqp.Scheme, Host: host}
	return nil
}

// parseURL returns nil for anything but a URL with a host and one of the schemes.
func parseURL(text string, schemes ...string) *url.URL {
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, parsed.Scheme) || !isHost(parsed.Hostname()) || parsed.Port() != "" && !isPort(parsed.Port()) {
		return nil
	}
	// In http://user:123/abc@host the password would pass for a port and a path, which messages repeat.
	if strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return nil
	}
	return parsed
}

var hostName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

func isHost(text string) bool { return net.ParseIP(text) != nil || hostName.MatchString(text) }

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// readHost reads the form that the RabbitMQ Cluster Operator writes.
func (e *Endpoint) readHost(data secretData, secure bool) error {
	host := strings.Trim(data.word("host"), "[]")
	if !isHost(host) {
		return errors.New("host must be a bare host name or address; put a URL under the key uri")
	}
	port, managementPort := cmp.Or(data.word("port"), amqpPort), httpPort
	e.management.Scheme, e.amqp.Scheme = "http", "amqp"
	if secure || port == amqpsPort {
		e.management.Scheme, e.amqp.Scheme, managementPort = "https", "amqps", httpsPort
		// The Cluster Operator writes the plain port for as long as that is open.
		if port == amqpPort {
			port = amqpsPort
		}
	}
	managementPort = cmp.Or(data.word("managementPort"), managementPort)
	if !isPort(port) {
		return errors.New("port must be a port number")
	}
	if !isPort(managementPort) {
		return errors.New("managementPort must be a port number")
	}
	e.management.Host, e.amqp.Host = net.JoinHostPort(host, managementPort), net.JoinHostPort(host, port)
	return nil
}

func readTLS(data secretData) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if data == nil {
		return config, nil
	}
	authority, certificate, key := data.word("ca.crt"), data.word("tls.crt"), data.word("tls.key")
	if authority+certificate+key == "" {
		return nil, errors.New("the TLS Secret needs ca.crt, or tls.crt with tls.key")
	}
	if authority != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(authority)) {
			return nil, errors.New("ca.crt in the TLS Secret holds no PEM certificate")
		}
	}
	if certificate+key != "" {
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if err != nil {
			return nil, fmt.Errorf("tls.crt and tls.key in the TLS Secret are not a PEM certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
