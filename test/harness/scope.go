package harness

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
)

// Scope is a TB for code that is not a test. The zero value is ready to use.
//
//	var scope harness.Scope
//	defer scope.Close()
//	err := scope.Do(func(t harness.TB) { mongo = harness.StartMongod(t) })
type Scope struct {
	mu       sync.Mutex
	cleanups []func()
	failures []error
}

// Do calls f, which Fatalf and Skipf end, and returns the failures reported meanwhile.
func (s *Scope) Do(f func(TB)) error {
	s.mu.Lock()
	earlier := len(s.failures)
	s.mu.Unlock()

	var wg sync.WaitGroup
	wg.Go(func() { f(s) })
	wg.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.failures[earlier:]...)
}

// Close runs the clean-ups, latest first, and logs those that fail.
func (s *Scope) Close() {
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		if err := s.Do(func(TB) { cleanup() }); err != nil {
			s.Logf("cleaning up: %v", err)
		}
	}
}

// Helper does nothing.
func (*Scope) Helper() {}

// Cleanup has Close call f.
func (s *Scope) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

// TempDir makes a folder that Close removes.
func (s *Scope) TempDir() string {
	dir, err := os.MkdirTemp("", "mensajero-")
	Must(s, err)
	s.Cleanup(func() { Must(s, os.RemoveAll(dir)) })
	return dir
}

// Failed reports whether any failure was reported.
func (s *Scope) Failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.failures) > 0
}

// Logf writes to standard error.
func (*Scope) Logf(format string, args ...any) { log.Printf(format, args...) }

// Errorf reports a failure.
func (s *Scope) Errorf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, fmt.Errorf(format, args...))
}

// Fatalf reports a failure and ends the function given to Do.
func (s *Scope) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

// Skipf is Fatalf: only a test can be skipped.
func (s *Scope) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

// once makes a value that belongs to the shared scope, the first time that a test asks for it.
type once[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (o *once[T]) get(t TB, create func(TB) T) T {
	t.Helper()
	o.once.Do(func() { o.err = shared.Do(func(t TB) { o.value = create(t) }) })
	Must(t, o.err)
	return o.value
}
