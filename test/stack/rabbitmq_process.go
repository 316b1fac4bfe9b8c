package stack

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

const peerDiscovery = `cluster_formation.classic_config.nodes.1 = %s
cluster_formation.classic_config.nodes.2 = %s
`

// startProcess runs conda-forge's RabbitMQ with a port mapper of its own, so
// that it shares nothing with other brokers and leaves no daemon behind.
func (r *RabbitMQ) startProcess(ctx context.Context) error {
	prefix, err := install(ctx, "rabbitmq-server="+RabbitMQVersion())
	if err != nil {
		return err
	}
	var epmdPort, distributionPort int
	if err := ReservePorts(&epmdPort, &distributionPort); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "warren-rabbitmq-")
	if err != nil {
		return err
	}
	var epmd *Process
	r.stop = func() error {
		// The data is about to go, so an orderly shutdown would only take time.
		for _, process := range []*Process{r.node.server, epmd} {
			if process != nil {
				process.Kill()
			}
		}
		return os.RemoveAll(dir)
	}
	r.node.name = fmt.Sprintf("warren%d@localhost", distributionPort)
	files := r.files(dir, Loopback)
	if seed := r.node.seed; seed != nil {
		files["rabbitmq.conf"] = fmt.Appendf(files["rabbitmq.conf"], peerDiscovery, seed.name, r.node.name)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}

	env := []string{
		"PATH=" + filepath.Join(prefix, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + dir,
		"ERL_EPMD_ADDRESS=" + Loopback,
		"ERL_EPMD_PORT=" + strconv.Itoa(epmdPort),
		// ERL_FLAGS also reaches the short-lived nodes that the broker starts while it boots.
		"ERL_FLAGS=-kernel inet_dist_use_interface {127,0,0,1} " + noBusyWait,
		"RABBITMQ_NODENAME=" + r.node.name,
		"RABBITMQ_DIST_PORT=" + strconv.Itoa(distributionPort),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(dir, "rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(dir, "enabled_plugins"),
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(dir, "data"),
		"RABBITMQ_LOG_BASE=" + filepath.Join(dir, "log"),
		// This makes the start script become the Erlang VM, so signals reach the broker itself.
		"RUNNING_UNDER_SYSTEMD=true",
	}
	if epmd, err = StartProcess(dir, env, filepath.Join(prefix, "bin", "epmd")); err != nil {
		return err
	}
	// A broker that finds no port mapper starts one as a daemon.
	if err := epmd.await(ctx, func() error { return listening(epmdPort) }); err != nil {
		return err
	}
	if seed := r.node.seed; seed != nil {
		// Nodes find each other through one port mapper, and trust each other by the cookie in HOME.
		env = append(env, seed.variable("ERL_EPMD_PORT"), seed.variable("HOME"))
	}
	r.node.dir, r.node.prefix, r.node.env = dir, prefix, env
	return r.Boot(ctx)
}

func listening(port int) error {
	connection, err := net.Dial("tcp", Address(port))
	if err != nil {
		return err
	}
	return connection.Close()
}
