// Command kubectl-warren is the kubectl plugin: kubectl warren.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/warren-operator/warren/internal/match"
)

// exitInterrupted is what a shell reports after Ctrl-C.
const exitInterrupted = 130

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first Ctrl-C lets a command clean up, and a second ends it at once.
	context.AfterFunc(ctx, stop)
	// A closed pipe, as after "| head", must also leave time to clean up.
	signal.Ignore(syscall.SIGPIPE)

	root := newRootCommand()
	// kubectl completes a plugin's arguments by calling a program of this name, which can be a link to this one.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", errorText(err))
		if ctx.Err() != nil {
			os.Exit(exitInterrupted)
		}
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	p := &plugin{kubeFlags: genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use:         "kubectl-warren",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl warren"},
		Short:       "Inspect, purge, replay, export and adopt the RabbitMQ queues that Warren manages",
		Example: `  kubectl warren status orders
  kubectl warren replay orders --parked --all
  kubectl warren purge orders --header tenant=acme`,
		SilenceUsage: true, SilenceErrors: true,
	}
	flags := root.PersistentFlags()
	p.kubeFlags.AddFlags(flags)
	flags.VarP(&p.output, "output", "o", "Print the result as json or yaml")
	completeWords(root, "output", string(formatJSON), string(formatYAML))
	_ = root.RegisterFlagCompletionFunc("namespace", p.completeNamespaces)
	root.AddCommand(p.statusCommand(), p.purgeCommand(), p.replayCommand(), p.exportCommand(), p.loadCommand(), p.adoptCommand())
	return root
}

var passwordInURL = regexp.MustCompile(`(://[^/:@\s]*:)\S*@`)

// errorText makes an error safe to show. It may repeat a mistyped argument, or text from a broker or a file.
func errorText(err error) string {
	text := passwordInURL.ReplaceAllString(err.Error(), "${1}xxxxx@")
	if meta.IsNoMatchError(err) {
		text += "\nWarren is not installed in this cluster: check the context."
	}
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = match.Printable(line)
	}
	return strings.Join(lines, "\n")
}
