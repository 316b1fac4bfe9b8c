package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
)

func TestBadCommandsAreRefusedBeforeAnyRequest(t *testing.T) {
	for line, cause := range map[string]string{
		"purge orders":                                "say which messages are meant",
		"purge orders --all --id 1":                   "say which messages are meant",
		"purge --all":                                 "name one queue",
		"purge orders --queue-name orders --all":      "name one queue",
		"purge --parked --queue-name orders --all":    "name one queue",
		"purge orders --vhost shop --all":             "go with --queue-name",
		"purge orders --id 1 --expression=":           "--expression is empty",
		"purge orders --id=":                          "is empty",
		"purge orders --all --archive=":               "give --archive the name",
		"purge orders --all --limit 0":                "at least 1",
		"purge orders --header tenant":                "NAME=VALUE",
		"purge orders --older-than 30":                "not a duration",
		"purge orders -e jsn.id==1":                   "jsn",
		"purge orders --all --dry-run=true":           "none, server or client",
		"purge orders --all --dry-run client":         "at most 1 arg",
		"purge orders --all -o wide":                  "json or yaml",
		"replay orders --all --to-queue=":             "give --to-queue the name",
		"replay orders --all --to-routing-key k":      "give --to-exchange the name",
		"export orders --all":                         `"filename" not set`,
		"export orders --all -f .":                    "not a plain file",
		"load orders --to-exchange events -f x.jsonl": "not both",
	} {
		root := newRootCommand()
		root.SetArgs(append(strings.Fields(line), "--kubeconfig", filepath.Join(t.TempDir(), "missing")))
		NewWithT(t).Expect(root.Execute()).To(MatchError(ContainSubstring(cause)), line)
	}
}

func TestURIs(t *testing.T) {
	g := NewWithT(t)
	o, err := (&uriFlags{[]string{"amqps://me:p%40ss@[::1]:5000/%2F"}}).parse()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(o.vhost).To(Equal("/"))
	g.Expect(o.secret).To(And(HaveKeyWithValue("password", []byte("p@ss")), HaveKeyWithValue("uri", []byte("https://[::1]:15671"))))

	for _, uri := range []string{"amqp://me:hunter2/x@host", "amqp://me:12/hunter2@host", "me:hunter2@host", "ftp://me:hunter2@host", "amqp://hunter2@host"} {
		_, err := (&uriFlags{[]string{uri}}).parse()
		g.Expect(err).To(MatchError(And(HavePrefix("--uri"), Not(ContainSubstring("hunter2")))), uri)
	}
}

func TestErrorsHoldNoPasswordAndNoEscape(t *testing.T) {
	NewWithT(t).Expect(errorText(errors.New("bad amqp://me:a@b/c@host\nred \x1b[31m"))).To(Equal("bad amqp://me:xxxxx@host\n" + `"red \x1b[31m"`))
}

func TestExportKeepsAFileThatAppearedMeanwhile(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "out.jsonl")
	file, err := createOutput(path, false)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(path, []byte("precious"), 0o600)).To(Succeed())
	g.Expect(file.commit()).To(MatchError(ContainSubstring("exists")))
	file.abandon()
	g.Expect(os.ReadFile(path)).To(BeEquivalentTo("precious"))
	g.Expect(os.ReadDir(filepath.Dir(path))).To(HaveLen(1))
}

func TestTreeOfAnyReasonAndAnyText(t *testing.T) {
	queue := v1alpha1.ExpiringQueue{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"}}
	queue.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "Novel", Message: "a\x1b[2J\nb"}}
	queue.Status.Settings = []v1alpha1.Setting{{Name: "expires", Value: "1h", Source: v1alpha1.SourceWarren}}
	queue.Status.Migration = &v1alpha1.Migration{Phase: v1alpha1.MigrationDraining, Buffers: []string{"orders.buffer"}}
	foreign := v1alpha1.RetryPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "mail", Generation: 1}}
	foreign.Spec.Target = v1alpha1.RetryTarget{QueueName: "Mail 100%", Vhost: "/"}

	g, text := NewWithT(t), &strings.Builder{}
	g.Expect(printTrees(text, reportQueues([]v1alpha1.ExpiringQueue{queue}, []v1alpha1.RetryPolicy{foreign}))).To(Succeed())
	g.Expect(text.String()).To(Equal(`ExpiringQueue shop/orders: Waiting (Novel)
├── Why:  "a\x1b[2J\nb"
├── Next: Warren tries again by itself; if this lasts, see the Events: kubectl describe -n shop expiringqueue orders
├── queue "orders" in the default vhost of Broker shop/default
├── Migration: Draining
│   └── buffer "orders.buffer"
└── Settings
    └── expires  1h  from Warren

Queue "Mail 100%": no ExpiringQueue in namespace shop
├── queue "Mail 100%" in vhost "/" of Broker shop/default
└── RetryPolicy mail: Pending
    ├── Why:  the operator has not reported on this version of the object
    └── Next: if this lasts, check that the operator runs and watches this namespace
`))
}
