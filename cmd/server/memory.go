package main

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit makes the collector work harder as the heap nears it, so that a burst of large
// messages does not double the process's size in garbage.
const softMemoryLimit = 384 << 20

// ballast is never touched, so it is never resident. It counts as live heap, which gives the
// collector that much more room between cycles. A higher GOGC would do so too, but would multiply
// the room when large messages are in memory.
var ballast []byte //nolint:unused // Being reachable is its use.

const ballastBytes = 24 << 20

// tuneMemory sets what the operator has not.
func tuneMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
		ballast = make([]byte, ballastBytes)
	}
}
