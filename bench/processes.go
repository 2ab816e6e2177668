package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of CPU time in Linux's /proc.
const tick = 10 * time.Millisecond

// processes is what /proc says, by process id. On other systems it is empty, and
// CPU and memory go unreported.
type processes map[int]process

type process struct {
	parent      int
	own, reaped time.Duration // its CPU time, and that of its children that have ended
}

func readProcesses() processes {
	table := make(processes)
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // The process may have ended.
		if pid, p, ok := parseStat(string(stat)); ok {
			table[pid] = p
		}
	}
	return table
}

// parseStat reads a line of /proc/pid/stat, as proc(5) describes it.
func parseStat(stat string) (pid int, p process, ok bool) {
	// The second field is the program's name, in brackets, and may hold anything.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if _, err := fmt.Sscan(stat, &pid); err != nil || len(fields) < 15 {
		return 0, p, false
	}
	field := func(number int) int {
		value, _ := strconv.Atoi(fields[number-3])
		return value
	}
	return pid, process{
		parent: field(4),
		own:    time.Duration(field(14)+field(15)) * tick,
		reaped: time.Duration(field(16)+field(17)) * tick,
	}, true
}

// family adds up the CPU time and peak resident bytes of a process and its
// descendants. Pages that they share are counted once for each.
func (table processes) family(pid int) (cpu time.Duration, peak int64) {
	cpu, peak = table[pid].own+table[pid].reaped, peakOf(pid)
	for child, p := range table {
		if p.parent == pid {
			childCPU, childPeak := table.family(child)
			cpu, peak = cpu+childCPU, peak+childPeak
		}
	}
	return cpu, peak
}

func peakOf(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib) // It stays zero if the process has ended.
	return kib << 10
}
