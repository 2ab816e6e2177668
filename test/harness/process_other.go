//go:build !linux

package harness

import "os/exec"

func dieWithParent(*exec.Cmd) {}

// PeakRSS returns 0: only Linux tells the peak memory of a running program.
func (*Process) PeakRSS() int64 { return 0 }
