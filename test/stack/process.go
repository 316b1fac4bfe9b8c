package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// tetherScript becomes a program, and leaves a watcher in the program's process
// group that kills the group when a FIFO loses its writer. The kernel closes the
// writer however its owner ends, SIGKILL included. envtest asks for --help
// outside a process group, so that call gets no watcher.
const tetherScript = `#!/bin/sh
if [ "$1" != --help ]; then
	exec 3<"$0.lifeline"
	(read -r _ <&3; kill -9 -$$) >/dev/null 2>&1 &
fi
exec %s "$@" 3<&-
`

// tether is a wrapper for a program that cannot outlive this process. It is a
// script because envtest takes only the path of what it starts.
type tether struct {
	script   string
	lifeline *os.File
}

func newTether(dir, program string) (*tether, error) {
	script := filepath.Join(dir, filepath.Base(program)+".sh")
	quoted := "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"

	// A fork while the script is open for writing would make it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	err := os.WriteFile(script, fmt.Appendf(nil, tetherScript, quoted), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	if err := syscall.Mkfifo(script+".lifeline", 0o600); err != nil {
		return nil, err
	}
	lifeline, err := os.OpenFile(script+".lifeline", os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return &tether{script: script, lifeline: lifeline}, nil
}

// cut kills whatever still runs under the tether.
func (t *tether) cut() {
	t.lifeline.Close()
	os.Remove(t.lifeline.Name())
}

// Process is a running program that cannot outlive this process.
type Process struct {
	cmd     *exec.Cmd
	name    string
	logPath string
	exited  chan struct{}
}

// StartProcess runs a program with extra environment variables. Its output is
// appended to a file in dir that is named after the program.
func StartProcess(dir string, env []string, program string, args ...string) (*Process, error) {
	p := &Process{name: filepath.Base(program), exited: make(chan struct{})}
	p.logPath = filepath.Join(dir, p.name+".log")
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	tether, err := newTether(dir, program)
	if err != nil {
		return nil, err
	}

	p.cmd = exec.Command(tether.script, args...)
	p.cmd.Dir = dir
	p.cmd.Env = append(os.Environ(), env...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		tether.cut()
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // The outcome is in ProcessState.
		tether.cut()
		close(p.exited)
	}()
	return p, nil
}

// Running reports whether the program has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends a signal to the program.
func (p *Process) Signal(signal os.Signal) error {
	return p.cmd.Process.Signal(signal)
}

// Kill ends the program at once, as a crash would.
func (p *Process) Kill() {
	_ = p.Signal(syscall.SIGKILL) // Fails only if the program has exited.
	<-p.exited
}

// Stop asks the program to end, and fails unless it exits 0 within a minute.
func (p *Process) Stop() error {
	_ = p.Signal(syscall.SIGTERM) // Fails only if the program has exited.
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.Kill()
		return fmt.Errorf("%s was still running a minute after SIGTERM", p.name)
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s ended with %s", p.name, p.cmd.ProcessState)
	}
	return nil
}

// Log is all that the program has printed, earlier runs in the same directory included.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// startTimeout allows for several stacks starting at once on a small machine.
const startTimeout = 3 * time.Minute

// await waits until ready succeeds. If it never does, it kills the program.
func (p *Process) await(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended with %s before it was ready:\n%s", p.name, p.cmd.ProcessState, p.Log())
		case <-ctx.Done():
			p.Kill()
			return fmt.Errorf("%s did not become ready: %w\n%s", p.name, err, p.Log())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// PeakMemory is the most resident memory that the process has had, in bytes.
// Outside Linux that is known only at the end, so there it stops the process.
func (p *Process) PeakMemory() (int64, error) {
	// Linux's resource usage would count the parent's memory at the time of the fork.
	if runtime.GOOS == "linux" {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
		if err != nil {
			return 0, err
		}
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes int64
		_, err = fmt.Sscan(peak, &kibibytes)
		return kibibytes << 10, err
	}
	if err := p.Stop(); err != nil {
		return 0, err
	}
	return int64(p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss), nil //nolint:unconvert // 32 bits on some systems.
}
