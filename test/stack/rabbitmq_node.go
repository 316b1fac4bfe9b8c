package stack

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var errNotAProcess = errors.New("stopping, clustering and alarms need a broker that runs as a process: put micromamba on the PATH")

// node is what it takes to start a broker's process again, and to command it.
type node struct {
	name, dir, prefix string
	// seed is the node whose cluster this one joins, if any.
	seed *node
	// env may set a variable twice. The last value counts.
	env    []string
	server *Process
}

func (n *node) program(name string) string {
	return filepath.Join(n.prefix, "lib/rabbitmq/sbin", name)
}

// variable gives one variable of the node's environment, as NAME=value.
func (n *node) variable(name string) string {
	for _, variable := range slices.Backward(n.env) {
		if strings.HasPrefix(variable, name+"=") {
			return variable
		}
	}
	return ""
}

// Boot starts a broker that was shut down or killed, on the data that it had.
func (r *RabbitMQ) Boot(ctx context.Context) error {
	if r.node.dir == "" {
		return errNotAProcess
	}
	server, err := StartProcess(r.node.dir, r.node.env, r.node.program("rabbitmq-server"))
	if err != nil {
		return err
	}
	r.node.server = server
	return server.await(ctx, r.ready)
}

// Shutdown stops the broker in an orderly way, and keeps its data.
func (r *RabbitMQ) Shutdown() error {
	if r.node.server == nil {
		return errNotAProcess
	}
	return r.node.server.Stop()
}

// Kill ends the broker as a crash would, and keeps its data.
func (r *RabbitMQ) Kill() error {
	if r.node.server == nil {
		return errNotAProcess
	}
	r.node.server.Kill()
	return nil
}

// Log is what the broker has printed. It is empty for a container.
func (r *RabbitMQ) Log() string {
	if r.node.server == nil {
		return ""
	}
	return r.node.server.Log()
}

// control runs rabbitmqctl on the node.
func (r *RabbitMQ) control(ctx context.Context, args ...string) error {
	if r.node.server == nil {
		return errNotAProcess
	}
	cmd := exec.CommandContext(ctx, r.node.program("rabbitmqctl"), args...)
	cmd.Dir, cmd.Env = r.node.dir, append(os.Environ(), r.node.env...)
	_, err := run(cmd)
	return err
}

// Alarm is a shortage under which the broker blocks publishers. It is raised by
// moving a threshold, so nothing is really used up.
type Alarm struct {
	command, tripped, normal string
}

// The two alarms.
var (
	MemoryAlarm = Alarm{command: "set_vm_memory_high_watermark", tripped: "0.000001", normal: "0.4"}
	DiskAlarm   = Alarm{command: "set_disk_free_limit", tripped: "1000000GB", normal: "50MB"}
)

// Raise moves the threshold beyond the present use.
func (r *RabbitMQ) Raise(ctx context.Context, alarm Alarm) error {
	return r.control(ctx, alarm.command, alarm.tripped)
}

// Clear moves the threshold back.
func (r *RabbitMQ) Clear(ctx context.Context, alarm Alarm) error {
	return r.control(ctx, alarm.command, alarm.normal)
}

// Connection is a client's connection as the broker lists it, some seconds late.
type Connection struct {
	User     string `json:"user"`
	Channels int    `json:"channels"`
}

// ConnectionsOf lists a user's AMQP connections.
func (r *RabbitMQ) ConnectionsOf(user User) ([]Connection, error) {
	connections, err := get[[]Connection](r, "connections?columns=user,channels")
	return slices.DeleteFunc(connections, func(c Connection) bool { return c.User != user.Name }), err
}
