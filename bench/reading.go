package main

import (
	"os"
	"time"
)

// reading is the CPU time that each party has used so far, and the largest peak
// of resident memory among the nodes.
type reading struct {
	server, store, bench time.Duration
	peak                 int64
}

func takeReading(nodes []node, data *storage) reading {
	table := readProcesses()
	r := reading{bench: table[os.Getpid()].own}
	for _, n := range nodes {
		cpu, peak := table.family(n.PID())
		r.server, r.peak = r.server+cpu, max(r.peak, peak)
	}
	for _, mongod := range data.mongods {
		r.store += table[mongod.PID()].own
	}
	return r
}

// settledReading waits, for a few seconds at most, until the programs have
// finished starting up, so that a run is not charged for that.
func settledReading(nodes []node, data *storage) reading {
	const window, quiet, windows = 200 * time.Millisecond, 20 * time.Millisecond, 20
	now := takeReading(nodes, data)
	for range windows {
		time.Sleep(window)
		before := now
		if now = takeReading(nodes, data); now.server+now.store-before.server-before.store <= quiet {
			break
		}
	}
	return now
}
