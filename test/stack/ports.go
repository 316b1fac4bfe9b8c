package stack

import (
	"errors"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

// Loopback is the only address that the stack listens on.
const Loopback = "127.0.0.1"

// This range lies below the ephemeral ports, so no outgoing connection can take
// a port between its reservation and a slow server's start, or during a restart.
const firstPort, portCount = 26000, 6000

// reservations keeps the lock files open, and so locked, until the process ends.
var reservations sync.Map

// ReservePorts sets each port to a free one that no other stack on this machine will pick.
func ReservePorts(ports ...*int) (err error) {
	for _, port := range ports {
		if *port, err = reservePort(); err != nil {
			return err
		}
	}
	return nil
}

func reservePort() (int, error) {
	dir, err := cacheDir("ports")
	if err != nil {
		return 0, err
	}
	for range portCount {
		port := firstPort + rand.IntN(portCount)
		lock := flock.New(filepath.Join(dir, strconv.Itoa(port)))
		locked, err := lock.TryLock()
		if err != nil {
			return 0, err
		}
		if !locked {
			continue
		}
		listener, err := net.Listen("tcp", Address(port))
		if err != nil {
			lock.Close()
			continue
		}
		reservations.Store(port, lock)
		return port, listener.Close()
	}
	return 0, errors.New("no free port on loopback")
}

// Address is the host:port of a port on loopback.
func Address(port int) string {
	return net.JoinHostPort(Loopback, strconv.Itoa(port))
}
