package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var (
	celery = stack.Tool{Program: "python3", Packages: []string{"celery=5.6.3", "python=3.12"}, Probe: []string{"-c", "import celery"}}
	node   = stack.Tool{Program: "node", Packages: []string{"nodejs=22"}, Probe: []string{"--version"}}
)

const amqplib = "amqplib@2.4.4"

// The clients are the snippets of the manual, so that those are known to work.
var _ = Describe("A consumer that only rejects", func() {
	var s *scenario
	var dir string
	var env []string
	BeforeEach(func() {
		s, dir = newScenario(), GinkgoT().TempDir()
		env = []string{"AMQP_URL=" + s.vhost.URL()}
	})

	// save writes the manual's snippet that starts with a file's name, after a handler that always fails.
	save := func(file, failingHandler string, replacements ...string) {
		page := must(os.ReadFile(stack.RepoPath("docs/retry-policy.md")))
		snippet := regexp.MustCompile("(?s)```\\w+\n(?:#|//) " + regexp.QuoteMeta(file) + "\n(.*?)```").FindSubmatch(page)
		Expect(snippet).NotTo(BeNil(), "the manual has no %s", file)
		source := failingHandler + strings.NewReplacer(replacements...).Replace(string(snippet[1]))
		Expect(os.WriteFile(filepath.Join(dir, file), []byte(source), 0o600)).To(Succeed())
	}
	expectThreeAttempts := func(program string, args ...string) {
		consumer := must(stack.StartProcess(dir, env, program, args...))
		DeferCleanup(consumer.Kill)
		Eventually(s.depth("orders.parked")).Should(Equal(1), consumer.Log)
		Expect(regexp.MustCompile(`(?m)^handled it$`).FindAllString(consumer.Log(), -1)).To(HaveLen(3), consumer.Log)
	}
	const failingPython = "def handle(order):\n    os.write(2, b'handled it\\n')\n    raise ValueError()\n"

	DescribeTable("is retried with pika", func(queueType v1alpha1.QueueType) {
		s.retriedOrders(queueSpec{Type: queueType}, waits("10ms", "20ms"))
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{Body: []byte("{}")})).To(Succeed())
		save("consumer.py", failingPython)
		expectThreeAttempts(must(stack.Pika.Path(ctx)), filepath.Join(dir, "consumer.py"))
	}, bothTypes)

	DescribeTable("is retried with amqplib", func(queueType v1alpha1.QueueType) {
		s.retriedOrders(queueSpec{Type: queueType}, waits("10ms", "20ms"))
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{Body: []byte("{}")})).To(Succeed())
		program := must(node.Path(ctx))
		install := exec.CommandContext(ctx, program, filepath.Join(filepath.Dir(program), "npm"),
			"install", "--prefix", dir, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", amqplib)
		output, err := install.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
		save("consumer.mjs", "function handle() { console.log('handled', 'it'); throw new Error(); }\n")
		expectThreeAttempts(program, filepath.Join(dir, "consumer.mjs"))
	}, bothTypes)

	DescribeTable("is retried with a Celery worker", func(queueType v1alpha1.QueueType) {
		s.retriedOrders(queueSpec{Type: queueType}, waits("10ms", "20ms"))
		var asTheManualSays []string
		if queueType == v1alpha1.QueueTypeQuorum {
			asTheManualSays = []string{"no_declare=True", `no_declare=True, queue_arguments={"x-queue-type": "quorum"}`}
		}
		save("tasks.py", failingPython, asTheManualSays...)
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{
			ContentType: "application/json", ContentEncoding: "utf-8", Body: []byte(`[[123], {}, {}]`),
			Headers: amqp.Table{"lang": "py", "task": "tasks.process", "id": "0b9c6f0e-3d0c-4b53-9f0e-6a1f0f6f7a11"},
		})).To(Succeed())
		expectThreeAttempts(must(celery.Path(ctx)), "-m", "celery", "--workdir", dir, "--app", "tasks", "worker",
			"--pool", "solo", "--without-mingle", "--without-gossip", "--without-heartbeat")
	}, bothTypes)
})
