//go:build unix

package harness

import (
	"errors"
	"syscall"
)

// Freeze suspends the program. Its sockets stay open, and nothing answers on them.
func (p *Process) Freeze() {
	p.Signal(syscall.SIGSTOP)
	// Until the system reports the stop, some of its threads may still run.
	for {
		if _, err := syscall.Wait4(p.PID(), nil, syscall.WUNTRACED, nil); !errors.Is(err, syscall.EINTR) {
			Must(p.t, err)
			return
		}
	}
}

// Thaw lets a frozen program go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }
