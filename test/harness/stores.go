package harness

import (
	"slices"
	"testing"
)

// Store is an empty store for one test.
type Store struct {
	// DataDir holds the local inbox, and the SQLite store.
	DataDir string
	// MongoURI is empty for SQLite.
	MongoURI string
}

// SQLite returns a new SQLite store.
func SQLite(t TB) Store { return Store{DataDir: t.TempDir()} }

// MongoDB returns the store at a URI, such as MongoURI's.
func MongoDB(t TB, uri string) Store { return Store{DataDir: t.TempDir(), MongoURI: uri} }

// Flags returns the server's flags for this store, followed by more.
func (s Store) Flags(more ...string) []string {
	flags := []string{"--data-dir", s.DataDir}
	if s.MongoURI != "" {
		flags = append(flags, "--mongo-uri", s.MongoURI)
	}
	return slices.Concat(flags, more)
}

// EachStore runs a test on SQLite and on MongoDB, as subtests beside other tests.
func EachStore(t *testing.T, test func(*testing.T, Store)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, SQLite(t))
	})
	t.Run("mongodb", func(t *testing.T) {
		t.Parallel()
		test(t, MongoDB(t, MongoURI(t)))
	})
}
