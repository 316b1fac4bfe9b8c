package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/sweep"
)

const portForwardHint = `The address in a Broker's Secret often works only inside the cluster. Forward RabbitMQ's ports, and name them with --uri:
  kubectl port-forward --namespace NAMESPACE service/RABBITMQ 5672 15672
  kubectl warren ... --uri amqp://localhost:5672 --uri http://localhost:15672`

// uriFlags reach the broker in another way than its Secret says.
type uriFlags struct{ uris []string }

func (f *uriFlags) register(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.uris, "uri", nil,
		"Reach RabbitMQ at this amqp(s):// or http(s):// `URL`; give one of each if the ports are not the usual ones. "+
			"Without a user and password in it, the Secret's are used")
}

// override is what --uri says.
type override struct {
	// secret holds the keys that replace the Secret's.
	secret map[string][]byte
	vhost  string
}

// parse repeats nothing of a URL in an error, since any part may be a piece of a password.
func (f *uriFlags) parse() (override, error) {
	o := override{secret: map[string][]byte{}}
	var amqpURL *url.URL
	for _, text := range f.uris {
		address, err := url.Parse(strings.TrimSpace(text))
		// An unescaped /, ? or # in a password moves the @ out of its place.
		if err != nil || address.Hostname() == "" || address.User == nil && strings.Contains(text, "@") {
			return o, errors.New("--uri must be a URL such as amqp://localhost:5672, with any special character of the password percent-encoded")
		}
		key := "uri"
		switch address.Scheme {
		case "http", "https":
		case "amqp", "amqps":
			key, amqpURL, o.vhost = "amqpUri", address, strings.TrimPrefix(address.Path, "/")
		default:
			return o, errors.New("--uri must start with amqp://, amqps://, http:// or https://")
		}
		if o.secret[key] != nil {
			return o, errors.New("give --uri at most twice: once for AMQP and once for the management API")
		}
		o.secret[key] = []byte(address.String())
		if address.User != nil {
			password, _ := address.User.Password()
			if password == "" {
				return o, errors.New("--uri has a user and no password: give both, or neither to use the Secret's")
			}
			o.secret["username"], o.secret["password"] = []byte(address.User.Username()), []byte(password)
		}
	}
	if amqpURL != nil && o.secret["uri"] == nil {
		management := "http://" + net.JoinHostPort(amqpURL.Hostname(), "15672")
		if amqpURL.Scheme == "amqps" {
			management = "https://" + net.JoinHostPort(amqpURL.Hostname(), "15671")
		}
		o.secret["uri"] = []byte(management)
	}
	return o, nil
}

// reach gives the way to a place's vhost, with the user's own rights. It does not dial yet.
func (p *plugin) reach(ctx context.Context, f *uriFlags, at place) (sweep.Vhost, error) {
	o, err := f.parse()
	if err != nil {
		return sweep.Vhost{}, err
	}
	if o.vhost != "" && at.vhost != "" && o.vhost != at.vhost {
		return sweep.Vhost{}, fmt.Errorf("the vhost is %q, and --uri names another: remove the path from the URL", at.vhost)
	}
	vhost, ownLogin := cmp.Or(at.vhost, o.vhost), o.secret["password"] != nil
	var described v1alpha1.Broker
	if vhost == "" || !ownLogin {
		if err := p.k8s.Get(ctx, at.broker, &described); err != nil {
			return sweep.Vhost{}, fmt.Errorf("reading Broker %s: %w\nName another with --broker, or give --vhost and a --uri with a user and password", at.broker, err)
		}
	}
	credentials, certificates := o.secret, map[string][]byte(nil)
	if !ownLogin {
		if credentials, certificates, err = p.secretsOf(ctx, &described); err != nil {
			return sweep.Vhost{}, fmt.Errorf("%w\nWithout the Secret, give --uri with a user and password of your own", err)
		}
		if len(o.secret) > 0 {
			o.secret["username"], o.secret["password"] = credentials["username"], credentials["password"]
			credentials = o.secret
		}
	}
	endpoint, err := broker.NewEndpoint(credentials, certificates)
	if err != nil {
		return sweep.Vhost{}, fmt.Errorf("the Secret of Broker %s cannot be used: %w", at.broker, err)
	}
	return sweep.Vhost{Client: broker.NewClient(endpoint), Name: cmp.Or(vhost, string(described.Spec.DefaultVhost))}, nil
}

func (p *plugin) secretsOf(ctx context.Context, described *v1alpha1.Broker) (credentials, certificates map[string][]byte, err error) {
	read := func(name string) (map[string][]byte, error) {
		var secret corev1.Secret
		err := p.k8s.Get(ctx, client.ObjectKey{Namespace: described.Namespace, Name: name}, &secret)
		return secret.Data, err
	}
	credentials, err = read(described.Spec.SecretRef.Name)
	if ref := described.Spec.TLSSecretRef; err == nil && ref != nil {
		certificates, err = read(ref.Name)
	}
	return credentials, certificates, err
}

// explainDial adds the way out to the error of a first contact.
func explainDial(err error) error {
	if known, ok := errors.AsType[*broker.Error](err); ok && known.Reason == v1alpha1.ReasonBrokerUnreachable {
		return fmt.Errorf("%w\n%s", err, portForwardHint)
	}
	return err
}
