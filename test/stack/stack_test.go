package stack

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"
)

// These tests pin what the suites take on trust from the stack.

func TestRabbitMQ(t *testing.T) {
	g := NewWithT(t)
	broker, err := StartRabbitMQ(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(broker.Stop()).To(Succeed()) })
	g.Expect(broker.Version()).To(Equal(RabbitMQVersion()))
	vhost := broker.Vhost("a/b")
	g.Expect(vhost.Create()).To(Succeed())

	for _, queueType := range []string{"classic", "quorum"} {
		t.Run("depth is current on a "+queueType+" queue", func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(vhost.DeclareQueue(queueType, Table{"x-queue-type": queueType})).To(Succeed())
			g.Expect(vhost.Fill(queueType, 1100)).To(Succeed())
			g.Expect(vhost.Depth(queueType)).To(Equal(1100))
			g.Expect(vhost.Drain(queueType)).To(HaveLen(1100))
			g.Expect(vhost.Depth(queueType)).To(BeZero())
		})
	}

	t.Run("a drain leaves no consumer on a quorum queue", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(vhost.DeclareQueue("drained", Table{"x-queue-type": "quorum"})).To(Succeed())
		g.Expect(vhost.WithChannel(func(channel *amqp.Channel) error {
			for range 50 {
				g.Expect(vhost.Fill("drained", 3)).To(Succeed())
				g.Expect(vhost.Drain("drained")).To(HaveLen(3))
				g.Expect(channel.QueueDeclarePassive("drained", true, false, false, false, nil)).To(HaveField("Consumers", 0))
			}
			return nil
		})).To(Succeed())
	})

	t.Run("reading the depth lets a queue expire", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(vhost.DeclareQueue("brief", Table{"x-expires": 2000})).To(Succeed())
		g.Eventually(func() error {
			_, err := vhost.Depth("brief")
			return err
		}, time.Minute, 100*time.Millisecond).Should(MatchError(ErrNotFound))
	})

	t.Run("TLS demands a client certificate", func(t *testing.T) {
		g := NewWithT(t)
		config, err := broker.Certificates.ClientConfig()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(dialAMQP(broker.Secure, broker.Admin, config)).To(Succeed())
		g.Expect(getManagement(broker.Secure, config, time.Minute)).To(Succeed())

		anonymous := &tls.Config{RootCAs: config.RootCAs}
		g.Expect(dialAMQP(broker.Secure, broker.Admin, anonymous)).NotTo(Succeed())
		g.Expect(getManagement(broker.Secure, anonymous, time.Minute)).NotTo(Succeed())
	})

	t.Run("the proxy counts, cuts, silences and restores", func(t *testing.T) {
		g := NewWithT(t)
		proxy, err := broker.NewProxy()
		g.Expect(err).NotTo(HaveOccurred())
		defer proxy.Close()
		g.Expect(getManagement(proxy.Endpoint, nil, time.Minute)).To(Succeed())

		g.Expect(proxy.Silence()).To(Succeed())
		g.Expect(getManagement(proxy.Endpoint, nil, time.Second)).To(MatchError(os.IsTimeout, "a timeout"))
		proxy.Cut()
		g.Expect(dialAMQP(proxy.Endpoint, broker.Admin, nil)).To(MatchError(ContainSubstring("refused")))

		g.Expect(proxy.Restore()).To(Succeed())
		g.Expect(dialAMQP(proxy.Endpoint, broker.Admin, nil)).To(Succeed())
		g.Expect(getManagement(proxy.Endpoint, nil, time.Minute)).To(Succeed())
		g.Expect(proxy.Requests()).To(Equal(map[string]int{http.MethodGet: 2}))
	})
}

func dialAMQP(endpoint Endpoint, user User, config *tls.Config) error {
	connection, err := amqp.DialTLS(endpoint.ClientURL(user, "/"), config.Clone())
	if err != nil {
		return err
	}
	return connection.Close()
}

func getManagement(endpoint Endpoint, config *tls.Config, timeout time.Duration) error {
	client := &http.Client{Timeout: timeout, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Get(endpoint.ManagementURL())
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func TestProcessDiesWithItsParent(t *testing.T) {
	g := NewWithT(t)
	const dirVariable = "WARREN_TEST_PARENT_DIR"
	if dir := os.Getenv(dirVariable); dir != "" {
		// This run is the parent. Its child appends to a log for a minute.
		child, err := StartProcess(dir, nil, "sh", "-c", "for i in $(seq 600); do echo alive; sleep 0.1; done")
		g.Expect(err).NotTo(HaveOccurred())
		<-child.exited
		return
	}

	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), dirVariable+"="+dir)
	g.Expect(parent.Start()).To(Succeed())
	heartbeats := func() int {
		log, _ := os.ReadFile(filepath.Join(dir, "sh.log"))
		return strings.Count(string(log), "alive")
	}
	g.Eventually(heartbeats, time.Minute).Should(BeNumerically(">", 1))

	g.Expect(parent.Process.Kill()).To(Succeed())
	g.Expect(parent.Wait()).To(MatchError(ContainSubstring("killed")))
	g.Eventually(func() int {
		before := heartbeats()
		time.Sleep(2 * time.Second)
		return heartbeats() - before
	}, 20*time.Second).Should(BeZero())
}
