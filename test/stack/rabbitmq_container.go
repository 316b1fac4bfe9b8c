package stack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

var errNoWayToRunRabbitMQ = errors.New("the test stack needs a way to run RabbitMQ: " +
	"put micromamba on the PATH, or start Docker or Podman (with DOCKER_HOST set)")

const imageVariable = "WARREN_RABBITMQ_IMAGE"

func rabbitMQInContainer() bool {
	return os.Getenv(imageVariable) != "" || !haveMicromamba()
}

// startContainer runs the official image, or one laid out like it. Testcontainers'
// reaper removes the container if this process dies.
func (r *RabbitMQ) startContainer(ctx context.Context) error {
	if err := checkContainerEngine(ctx); err != nil {
		return err
	}
	image := cmp.Or(os.Getenv(imageVariable), "rabbitmq:"+RabbitMQVersion()+"-management")

	const dir = "/etc/rabbitmq"
	var files []testcontainers.ContainerFile
	for name, content := range r.files(dir, "0.0.0.0") {
		files = append(files, testcontainers.ContainerFile{
			Reader: bytes.NewReader(content), ContainerFilePath: path.Join(dir, name), FileMode: 0o644,
		})
	}

	// The broker listens on every address of its container, but is published on loopback alone.
	var exposed []string
	published := network.PortMap{}
	for _, number := range []int{r.Plain.AMQPPort, r.Plain.ManagementPort, r.Secure.AMQPPort, r.Secure.ManagementPort} {
		port := fmt.Sprintf("%d/tcp", number)
		exposed = append(exposed, port)
		published[network.MustParsePort(port)] = []network.PortBinding{
			{HostIP: netip.MustParseAddr(Loopback), HostPort: strconv.Itoa(number)},
		}
	}

	broker, err := testcontainers.Run(ctx, image,
		testcontainers.WithFiles(files...),
		testcontainers.WithEnv(map[string]string{"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": noBusyWait}),
		testcontainers.WithExposedPorts(exposed...),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) { host.PortBindings = published }),
		testcontainers.WithWaitStrategyAndDeadline(startTimeout, wait.ForNop(r.awaitContainer).WithStartupTimeout(startTimeout)),
	)
	r.stop = func() error { return testcontainers.TerminateContainer(broker) }
	return err
}

func (r *RabbitMQ) awaitContainer(ctx context.Context, broker wait.StrategyTarget) error {
	for {
		err := r.ready()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if state, err := broker.State(ctx); err == nil && !state.Running {
			return fmt.Errorf("the container exited with status %d", state.ExitCode)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func checkContainerEngine(ctx context.Context) (err error) {
	defer func() {
		// Testcontainers panics when it finds no engine.
		if recover() != nil {
			err = errNoWayToRunRabbitMQ
		}
	}()
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return errNoWayToRunRabbitMQ
	}
	defer provider.Close()
	if provider.Health(ctx) != nil {
		return errNoWayToRunRabbitMQ
	}
	return nil
}
