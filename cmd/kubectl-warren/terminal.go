package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/internal/match"
)

// Results go to standard output. Notes, questions and progress go to standard error.

// format is the value of --output. It is empty for text.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(text string) error {
	if *f = format(text); *f != formatJSON && *f != formatYAML {
		return errors.New("write json or yaml")
	}
	return nil
}

// print writes a value as JSON if that was asked for, and else as YAML.
func (f format) print(value any) error {
	if f == formatJSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

// result prints a value in the format that was asked for, or else a sentence.
func (f format) result(value any, sentence string) error {
	if f != "" {
		return f.print(value)
	}
	_, err := fmt.Println(match.Printable(sentence))
	return err
}

func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, match.Printable(fmt.Sprintf(format, args...)))
}

func messages(count int64) string {
	if count == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", count)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// ask puts a question, to which anything but yes is no.
func ask(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, match.Printable(question), " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The end of the input is no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return false
	}
}

// progress is a bar on a terminal, and nothing in a log.
type progress struct {
	label string
	bar   *progressbar.ProgressBar
}

func (p *progress) show(done, total int64) {
	if p.bar == nil {
		if total == 0 || !isTerminal(os.Stderr) {
			return
		}
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(p.label), progressbar.OptionSetWidth(24),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
	// A bar that is full does not move again, and a job may need a second pass. Nothing depends on the drawing.
	_ = p.bar.Set64(min(done, p.bar.GetMax64()-1))
}

// clear takes the bar off the screen. show draws a new one.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
