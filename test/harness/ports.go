package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"
)

// Ports come from below every system's ephemeral range, so no outgoing connection takes one while
// its program restarts. Each has a twin, portCount above it, on which its owner listens as a lock
// against other test processes; the system frees that lock however the owner ends.
const (
	firstPort = 20000
	portCount = 3000
)

// Port reserves a loopback port until the test ends. Nothing listens on it yet.
func Port(t TB) int {
	t.Helper()
	for range portCount {
		port := firstPort + rand.IntN(portCount)
		lock, err := net.Listen("tcp", loopback(port+portCount))
		if err != nil {
			continue
		}
		if dial(loopback(port)) == nil {
			_ = lock.Close()
			continue
		}
		t.Cleanup(func() { _ = lock.Close() })
		return port
	}
	t.Fatalf("no free port between %d and %d", firstPort, firstPort+portCount)
	return 0
}

// Address is Port in the form 127.0.0.1:port.
func Address(t TB) string {
	t.Helper()
	return loopback(Port(t))
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func dial(address string) error {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return fmt.Errorf("nothing listens yet: %w", err)
	}
	return conn.Close()
}
