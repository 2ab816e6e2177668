package audit

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"
)

// Size returns short in an ordinary run. Under the chaos build tag it returns long, times the
// variable CHAOS_SCALE, but no less than short.
func Size[N int | time.Duration](t *testing.T, short, long N) N {
	t.Helper()
	if !chaos {
		return short
	}
	return max(short, N(float64(long)*setting(t, "CHAOS_SCALE")))
}

// Random returns the numbers that the variable CHAOS_SEED stands for.
func Random(t *testing.T) *rand.Rand {
	t.Helper()
	return rand.New(rand.NewPCG(uint64(setting(t, "CHAOS_SEED")), 0))
}

// AtMost prints a figure that depends on the machine. Only under the chaos tag does it hold the figure to
// its limit: an ordinary run shares the machine with other tests, and carries the race detector.
func AtMost[N MiB | Percent | time.Duration](t *testing.T, what string, got, limit N) {
	t.Helper()
	t.Logf("%s: %v (limit %v)", what, got, limit)
	if chaos && got > limit {
		t.Errorf("%s is over the limit", what)
	}
}

// Percent is a number of hundredths.
type Percent int

func (p Percent) String() string { return strconv.Itoa(int(p)) + "%" }

// MiB is an amount of memory.
type MiB int64

// InMiB rounds a number of bytes up.
func InMiB(bytes int64) MiB { return MiB((bytes + 1<<20 - 1) >> 20) }

func (m MiB) String() string { return strconv.FormatInt(int64(m), 10) + " MiB" }

// setting reads a number from the environment. The default is 1.
func setting(t *testing.T, name string) float64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return 1
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value <= 0 {
		t.Fatalf("%s=%s: want a positive number", name, text)
	}
	return value
}
