// Package harness runs real programs on loopback for the end-to-end tests and the benchmark: the
// built server, mongod, Mailpit and any other. It knows the server only as a user does, by its
// flags, its output and its HTTP API.
//
// Whatever a function here starts is stopped when its test ends. A suite looks like this:
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestSend(t *testing.T) {
//		harness.EachStore(t, func(t *testing.T, store harness.Store) {
//			server := harness.StartServer(t, store.Flags("--lease", "2s")...)
//			accepted := server.Send(t, harness.Draft("Hello"))
//			server.AwaitStatus(t, accepted.ID, "sent")
//		})
//	}
package harness

import (
	"net/http"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// TB is the part of testing.TB that the harness needs. Outside a test, use a Scope.
type TB interface {
	Helper()
	Cleanup(func())
	TempDir() string
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Patience is how long the harness waits for anything. Only a failing test waits that long.
const Patience = 90 * time.Second

// shared owns what all the tests of a package use: the binary and MongoDB.
var shared Scope

// Main is the TestMain of every package that uses the binary or a shared MongoDB. It runs
// the tests, removes what they shared, and fails if a goroutine is left.
func Main(m *testing.M, ignore ...goleak.Option) { goleak.VerifyTestMain(suite{m}, ignore...) }

type suite struct{ *testing.M }

func (s suite) Run() int {
	defer http.DefaultClient.CloseIdleConnections()
	defer Close()
	return s.M.Run()
}

// Close removes the shared binary and MongoDB. Main calls it; a program that is not a test must.
func Close() { shared.Close() }

// Eventually calls check until it returns nil. After Patience it fails with the last error.
func Eventually(t TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s: %v", Patience, what, err)
		}
		time.Sleep(pause)
	}
}

// Must ends the test if a step of its set-up failed.
func Must(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
