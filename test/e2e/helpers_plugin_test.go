package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var pluginBinary = sync.OnceValues(func() (string, error) { return stack.BuildPlugin(ctx) })

// pluginCommand runs the plugin in the scenario's namespace, with no terminal.
func (s *scenario) pluginCommand(args ...string) *exec.Cmd {
	GinkgoHelper()
	command := exec.Command(must(pluginBinary()), append([]string{args[0], "-n", s.namespace}, args[1:]...)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+servers.Kubernetes.Kubeconfig)
	return command
}

// launch starts a command. When the spec ends, its output must hold no password.
func (s *scenario) launch(command *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	session := must(gexec.Start(command, GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() {
		session.Kill().Wait()
		Expect(string(session.Out.Contents()) + string(session.Err.Contents())).NotTo(ContainSubstring(s.user.Password))
	})
	return session
}

// outputOf waits for a command to exit with a code, and gives its standard output and standard error.
func outputOf(session *gexec.Session, code int) (stdout, stderr string) {
	GinkgoHelper()
	Eventually(session, patience, "20ms").Should(gexec.Exit(code))
	return string(session.Out.Contents()), string(session.Err.Contents())
}

// plugin gives the standard output of a command that must succeed.
func (s *scenario) plugin(args ...string) string {
	GinkgoHelper()
	stdout, _ := outputOf(s.launch(s.pluginCommand(args...)), 0)
	return stdout
}

// pluginError gives the standard error of a command that must fail.
func (s *scenario) pluginError(args ...string) string {
	GinkgoHelper()
	_, stderr := outputOf(s.launch(s.pluginCommand(args...)), 1)
	return stderr
}

// pluginOnTerminal starts the plugin on a pseudo-terminal, and returns a way to type a line there.
func (s *scenario) pluginOnTerminal(args ...string) (*gexec.Session, func(line string)) {
	GinkgoHelper()
	const spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
	plugin := s.pluginCommand(args...)
	command := exec.Command(must(stack.Pika.Path(ctx)), append([]string{"-c", spawn}, plugin.Args...)...)
	command.Env = plugin.Env
	keyboard := must(command.StdinPipe())
	return s.launch(command), func(line string) { must(keyboard.Write([]byte(line + "\n"))) }
}

// jobNames lists the jobs of both kinds.
func (s *scenario) jobNames() []string {
	GinkgoHelper()
	var purges v1alpha1.MessagePurgeJobList
	var replays v1alpha1.MessageReplayJobList
	Expect(k8s.List(ctx, &purges, client.InNamespace(s.namespace))).To(Succeed())
	Expect(k8s.List(ctx, &replays, client.InNamespace(s.namespace))).To(Succeed())
	var names []string
	for _, job := range purges.Items {
		names = append(names, job.Name)
	}
	for _, job := range replays.Items {
		names = append(names, job.Name)
	}
	return names
}

func fileOfLines(lines ...string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "messages.jsonl")
	Expect(os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600)).To(Succeed())
	return path
}
