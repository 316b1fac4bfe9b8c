package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Endpoint is a pair of loopback ports that lead to a broker.
type Endpoint struct {
	AMQPPort       int
	ManagementPort int
	TLS            bool
}

// ManagementURL is the base URL of the management API and UI.
func (e Endpoint) ManagementURL() string {
	return e.scheme("http") + "://" + Address(e.ManagementPort)
}

// AMQPURL is the AMQP address, with no user or vhost.
func (e Endpoint) AMQPURL() string {
	return e.scheme("amqp") + "://" + Address(e.AMQPPort)
}

// ClientURL is what an AMQP client dials to reach a vhost as a user.
func (e Endpoint) ClientURL(user User, vhost string) string {
	return fmt.Sprintf("%s://%s@%s/%s",
		e.scheme("amqp"), url.UserPassword(user.Name, user.Password), Address(e.AMQPPort), url.PathEscape(vhost))
}

func (e Endpoint) scheme(plain string) string {
	if e.TLS {
		return plain + "s"
	}
	return plain
}

// RabbitMQ is one broker node with the management plugin.
type RabbitMQ struct {
	Plain Endpoint
	// Secure serves Certificates.Server and demands a client certificate from the same CA.
	Secure       Endpoint
	Certificates Certificates
	Admin        User

	stop func() error
	node node
}

// StartRabbitMQ starts a broker: in a container if an image is named or micromamba is missing, else as a process.
func StartRabbitMQ(ctx context.Context) (*RabbitMQ, error) {
	return startRabbitMQ(ctx, nil)
}

// startRabbitMQ starts a node that joins the cluster of seed, or stands alone if that is nil.
func startRabbitMQ(ctx context.Context, seed *RabbitMQ) (*RabbitMQ, error) {
	certificates, err := NewCertificates()
	if err != nil {
		return nil, err
	}
	r := &RabbitMQ{
		Secure:       Endpoint{TLS: true},
		Certificates: certificates,
		Admin:        User{Name: "admin", Password: rand.Text()},
		stop:         func() error { return nil },
	}
	if seed != nil {
		r.Admin, r.node.seed = seed.Admin, &seed.node
	}
	err = ReservePorts(&r.Plain.AMQPPort, &r.Plain.ManagementPort, &r.Secure.AMQPPort, &r.Secure.ManagementPort)
	if err != nil {
		return nil, err
	}
	start := r.startProcess
	if rabbitMQInContainer() {
		start = r.startContainer
	}
	if err := start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("starting RabbitMQ %s: %w", RabbitMQVersion(), err), r.Stop())
	}
	return r, nil
}

// Stop ends the broker and removes its data.
func (r *RabbitMQ) Stop() error {
	return r.stop()
}

// ready succeeds once both protocols answer. The AMQP listeners are the last thing to start.
func (r *RabbitMQ) ready() error {
	connection, err := r.Vhost("/").Dial()
	if err != nil {
		return err
	}
	connection.Close()
	_, err = r.Version()
	return err
}

// noBusyWait stops Erlang's idle schedulers from spinning on cores that the tests need.
const noBusyWait = "+sbwt none +sbwtdcpu none +sbwtdio none"

// The statistics interval keeps its default, since Warren has to cope with that lag.
const rabbitMQConfig = `default_user = {admin}
default_pass = {password}
log.console = true
log.console.level = warning
log.file = false

listeners.tcp.1 = {ip}:{amqp}
management.tcp.ip = {ip}
management.tcp.port = {http}

listeners.ssl.1 = {ip}:{amqps}
ssl_options.cacertfile = {dir}/ca.crt
ssl_options.certfile = {dir}/server.crt
ssl_options.keyfile = {dir}/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = true

management.ssl.ip = {ip}
management.ssl.port = {https}
management.ssl.cacertfile = {dir}/ca.crt
management.ssl.certfile = {dir}/server.crt
management.ssl.keyfile = {dir}/server.key
management.ssl.verify = verify_peer
management.ssl.fail_if_no_peer_cert = true
`

// files are what a broker that listens on ip needs to find in dir, by name.
func (r *RabbitMQ) files(dir, ip string) map[string][]byte {
	config := strings.NewReplacer(
		"{admin}", r.Admin.Name,
		"{password}", r.Admin.Password,
		"{dir}", dir,
		"{ip}", ip,
		"{amqp}", strconv.Itoa(r.Plain.AMQPPort),
		"{http}", strconv.Itoa(r.Plain.ManagementPort),
		"{amqps}", strconv.Itoa(r.Secure.AMQPPort),
		"{https}", strconv.Itoa(r.Secure.ManagementPort),
	).Replace(rabbitMQConfig)
	return map[string][]byte{
		"rabbitmq.conf":   []byte(config),
		"enabled_plugins": []byte("[rabbitmq_management].\n"),
		"ca.crt":          r.Certificates.CA,
		"server.crt":      r.Certificates.Server.Certificate,
		"server.key":      r.Certificates.Server.Key,
	}
}
