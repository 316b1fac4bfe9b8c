package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Tool is a program that tests run. With micromamba it comes from pinned
// conda-forge packages, and without it from the PATH.
type Tool struct {
	// Program is the executable's name.
	Program string
	// Packages are conda-forge packages, as name=version.
	Packages []string
	// Probe holds arguments with which a usable Program from the PATH exits 0.
	Probe []string
}

var (
	// Pika is a Python that can import the pika client.
	Pika = Tool{Program: "python3", Packages: []string{"pika=1.3.1", "python=3.12"}, Probe: []string{"-c", "import pika"}}
	// Kubectl is the Kubernetes command line.
	Kubectl = Tool{Program: "kubectl", Packages: []string{"kubernetes-client=1.34.3"}, Probe: []string{"version", "--client"}}
	// Helm must be version 4, the first whose --wait reads the status of custom resources.
	Helm = Tool{Program: "helm", Packages: []string{"kubernetes-helm=4.2.0"}, Probe: []string{"install", "--rollback-on-failure", "--help"}}
)

// Path installs the tool if need be and returns its executable.
func (t Tool) Path(ctx context.Context) (string, error) {
	if haveMicromamba() {
		prefix, err := install(ctx, t.Packages...)
		return filepath.Join(prefix, "bin", t.Program), err
	}
	if _, err := run(exec.CommandContext(ctx, t.Program, t.Probe...)); err != nil {
		return "", fmt.Errorf("install micromamba, or put %s on the PATH with %s: %w",
			t.Program, strings.Join(t.Packages, " and "), err)
	}
	return exec.LookPath(t.Program)
}

// Run runs the tool to its end and returns its standard output.
func (t Tool) Run(ctx context.Context, args ...string) (string, error) {
	path, err := t.Path(ctx)
	if err != nil {
		return "", err
	}
	return run(exec.CommandContext(ctx, path, args...))
}

func haveMicromamba() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil
}

// install returns a conda prefix in the user's cache that holds the packages.
func install(ctx context.Context, packages ...string) (string, error) {
	dir, err := cacheDir("conda")
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(dir, strings.ReplaceAll(strings.Join(packages, "_"), "=", "-"))
	// A prefix cannot be built aside and renamed, since its files name its
	// path. So a marker, written last, tells a whole one from an interrupted one.
	marker := filepath.Join(prefix, ".complete")
	if exists(marker) {
		return prefix, nil
	}

	// One lock for all prefixes, because they share micromamba's package cache.
	lock := flock.New(filepath.Join(dir, "install.lock"))
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another install in %s: %w", dir, err)
	}
	defer lock.Close()
	if exists(marker) {
		return prefix, nil
	}

	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	args := []string{"create", "--quiet", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	if _, err := run(exec.CommandContext(ctx, "micromamba", append(args, packages...)...)); err != nil {
		return "", err
	}
	return prefix, os.WriteFile(marker, nil, 0o644)
}

func cacheDir(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "warren", name)
	return dir, os.MkdirAll(dir, 0o755)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// run returns a command's standard output. Its error repeats all that the command printed.
func run(cmd *exec.Cmd) (string, error) {
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(stdout), fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, exit.Stderr)
	}
	return string(stdout), err
}
