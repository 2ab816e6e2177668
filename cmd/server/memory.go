package main

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit makes the collector work harder as the heap nears it, so that a burst of large
// messages does not double the process's size in garbage.
const softMemoryLimit = 384 << 20

// tuneMemory sets what the operator has not.
func tuneMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}
