package harness

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// PeakRSS returns the most memory, in bytes, that the running program has had resident, or 0 on a
// system other than Linux.
func (p *Process) PeakRSS() int64 {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	Must(p.t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	if _, err := fmt.Sscan(peak, &kib); err != nil {
		p.t.Fatalf("reading the peak memory of %s: %v", p.name(), err)
	}
	return kib << 10
}
