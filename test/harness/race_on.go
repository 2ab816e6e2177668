//go:build race

package harness

// Race reports whether this program was built with the race detector.
const Race = true
