package broker

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const testPassword = "s3cret"

// secretWith holds a username and a password, and the given keys and values on top.
func secretWith(pairs ...string) map[string][]byte {
	data := map[string][]byte{"username": []byte("warren"), "password": []byte(testPassword)}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = []byte(pairs[i+1])
	}
	return data
}

func TestEndpointAddresses(t *testing.T) {
	for _, c := range []struct {
		keys             []string
		management, amqp string
	}{
		{[]string{"uri", "http://mq:15672"}, "http://mq:15672", "amqp://mq:5672"},
		{[]string{"uri", "https://mq/rabbit/api/"}, "https://mq/rabbit", "amqps://mq:5671"},
		{[]string{"uri", "http://me:" + testPassword + "@mq:15672/#/queues"}, "http://mq:15672", "amqp://mq:5672"},
		{[]string{"uri", "http://[::1]:15672"}, "http://[::1]:15672", "amqp://[::1]:5672"},
		{[]string{"uri", "\uFEFFhttp://mq:15672\r\n"}, "http://mq:15672", "amqp://mq:5672"},
		{[]string{"uri", "http://mq", "amqpUri", "amqps://me:" + testPassword + "@other/%2f\n"}, "http://mq", "amqps://other:5671"},
		{[]string{"uri", "http://mq", "host", "other"}, "http://mq", "amqp://mq:5672"},
		{[]string{"host", "mq.shop.svc"}, "http://mq.shop.svc:15672", "amqp://mq.shop.svc:5672"},
		{[]string{"host", "mq\n", "port", "5671\n"}, "https://mq:15671", "amqps://mq:5671"},
		{[]string{"host", "::1", "port", "1", "managementPort", "2"}, "http://[::1]:2", "amqp://[::1]:1"},
		{[]string{"host", "[::1]"}, "http://[::1]:15672", "amqp://[::1]:5672"},
	} {
		g := NewWithT(t)
		endpoint, err := NewEndpoint(secretWith(c.keys...), nil)
		g.Expect(endpoint.String(), err).To(Equal(c.management), "%q", c.keys)
		g.Expect(endpoint.amqp.String()).To(Equal(c.amqp), "%q", c.keys)
	}
}

func TestEndpointKeepsSpacesInAPasswordButNoLineEnding(t *testing.T) {
	g := NewWithT(t)
	endpoint, err := NewEndpoint(secretWith("host", "mq", "username", "\uFEFFwarren\n", "password", "\uFEFF a b \r\n"), nil)
	g.Expect(endpoint.Username(), err).To(Equal("warren"))
	g.Expect(endpoint.password).To(Equal(" a b "))
}

func TestEndpointRefusals(t *testing.T) {
	garbage := []byte(testPassword)
	for _, c := range []struct {
		keys         []string
		certificates map[string][]byte
		message      string
	}{
		{nil, nil, "needs the key uri"},
		{[]string{"host", "mq", "password", "\n"}, nil, "username and password"},
		{[]string{"uri", "mq:15672"}, nil, "uri must be"},
		{[]string{"uri", "amqp://me:" + testPassword + "@mq"}, nil, "uri must be"},
		{[]string{"uri", "http://me:1/" + testPassword + "@mq"}, nil, "uri must be"},
		{[]string{"uri", "http://me:" + testPassword + "%@mq"}, nil, "uri must be"},
		{[]string{"uri", "http://mq:99999"}, nil, "uri must be"},
		{[]string{"uri", "http://mq", "amqpUri", "amqp://me:1#" + testPassword + "@mq"}, nil, "amqpUri must be"},
		{[]string{"host", "me:" + testPassword + "@mq"}, nil, "bare host name"},
		{[]string{"host", "[]"}, nil, "bare host name"},
		{[]string{"host", "mq", "port", testPassword, "managementPort", "x"}, nil, "port must be"},
		{[]string{"host", "mq", "managementPort", "0"}, nil, "managementPort must be"},
		{[]string{"uri", "http://mq"}, map[string][]byte{"ca.crt": garbage}, "https://"},
		{[]string{"host", "mq"}, map[string][]byte{}, "needs ca.crt"},
		{[]string{"host", "mq"}, map[string][]byte{"ca.crt": garbage}, "no PEM certificate"},
		{[]string{"host", "mq"}, map[string][]byte{"tls.crt": garbage, "tls.key": garbage}, "tls.crt and tls.key"},
	} {
		NewWithT(t).Expect(NewEndpoint(secretWith(c.keys...), c.certificates)).Error().To(
			MatchError(And(ContainSubstring(c.message), Not(ContainSubstring(testPassword)))), "%q", c.keys)
	}
}

// FuzzEndpointHidesThePassword puts it, unescaped, into the URLs too. Nothing is dialled.
func FuzzEndpointHidesThePassword(f *testing.F) {
	for _, seed := range []string{"", "1/", "1#", "?", "@", "@a/", "%", "]", "\n"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		login := "me:" + before + testPassword + after + "@mq"
		for _, keys := range [][]string{{"uri", "http://" + login}, {"uri", "http://mq", "amqpUri", "amqp://" + login}, {"host", login}} {
			endpoint, err := NewEndpoint(secretWith(keys...), nil)
			if shown := fmt.Sprintf("%+v %s %v", endpoint, &endpoint.amqp, err); strings.Contains(shown, testPassword) {
				t.Fatalf("%q shows as %s", keys, shown)
			}
		}
	})
}
