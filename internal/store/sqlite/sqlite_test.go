package sqlite

import (
	"context"
	"testing"

	"go.uber.org/goleak"

	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var backend = storetest.Backend{Empty: func(t testing.TB) func() (store.Store, error) {
	dir := t.TempDir()
	return func() (store.Store, error) { return Open(dir) }
}}

func TestConformance(t *testing.T)  { storetest.Run(t, backend) }
func BenchmarkCommit(b *testing.B)  { storetest.BenchmarkCommit(b, backend) }
func BenchmarkClaim(b *testing.B)   { storetest.BenchmarkClaim(b, backend) }
func BenchmarkMillion(b *testing.B) { storetest.BenchmarkMillion(b, backend) }

// open opens a store until the test ends.
func open(t *testing.T, dir string) (*Store, storetest.Tester) {
	t.Helper()
	s, err := Open(dir)
	tester := storetest.Tester{T: t, Store: s}
	tester.Must(err)
	t.Cleanup(func() { tester.Must(s.Close(context.Background())) })
	return s, tester
}
