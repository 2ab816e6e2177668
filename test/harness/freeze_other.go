//go:build !unix

package harness

// Freeze skips the test.
func (p *Process) Freeze() { Skip(p.t, "this system cannot suspend a process") }

// Thaw has nothing to undo.
func (*Process) Thaw() {}
