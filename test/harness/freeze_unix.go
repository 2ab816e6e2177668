//go:build unix

package harness

import "syscall"

// Freeze suspends the program. Its sockets stay open, and nothing answers on them.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen program go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }
