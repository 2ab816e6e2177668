package faults_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite"

	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

func TestDiskFull(t *testing.T) {
	t.Parallel()
	store := harness.SQLite(t)
	disk := newDisk(t, store.DataDir)
	r := start(t, store, "--lease", lease.String(), "--request-timeout", "2s")
	early := r.load.SendTo("ana@example.org")

	outage := func() {
		disk.fill(r.server)
		awaitUnavailable(t, r)
		if m := r.server.Message(t, early); m.Text != audit.Text(m.Subject) {
			t.Errorf("with the disk full, a stored message reads %q", m.Text)
		}
		outlastLeases(t)
		disk.free(r.server)
		r.server.AwaitReady()
	}
	r.load.During(audit.Size(t, 200, 2000), outage)
	r.load.AuditExactlyOnce(r.relay)

	// A crash on a full disk loses outcomes, so it may cost copies, but the server must start. Only a
	// mounted disk is full at that start: a limit on files ends with its process.
	r.load.During(audit.Size(t, 200, 2000), func() {
		disk.fill(r.server)
		r.load.AwaitRefusal()
		r.server.Restart()
		outage()
	})
	r.load.Audit(r.relay)

	r.server.Stop()
	checkIntegrity(t, store.DataDir)
}

// disk takes away, and gives back, a server's room to write.
type disk interface {
	fill(*harness.Server)
	free(*harness.Server)
}

// newDisk mounts a small file system on dir. Without the privilege, it limits the server instead.
func newDisk(t *testing.T, dir string) disk {
	t.Helper()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=128m"); err != nil {
		t.Logf("limiting the size of files, as mounting failed: %v", err)
		return sizeLimit{t}
	}
	t.Cleanup(func() { harness.Must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return tmpfs{t: t, ballast: filepath.Join(dir, "ballast")}
}

type tmpfs struct {
	t       *testing.T
	ballast string
}

func (d tmpfs) fill(*harness.Server) {
	file, err := os.OpenFile(d.ballast, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	harness.Must(d.t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		d.t.Fatal(err)
	}
}

func (d tmpfs) free(*harness.Server) { harness.Must(d.t, os.Remove(d.ballast)) }

type sizeLimit struct{ t *testing.T }

func (d sizeLimit) fill(server *harness.Server) { d.set(server, 0) }
func (d sizeLimit) free(server *harness.Server) { d.set(server, unix.RLIM_INFINITY) }

func (d sizeLimit) set(server *harness.Server, bytes uint64) {
	harness.Must(d.t, unix.Prlimit(server.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
}

// checkIntegrity has SQLite check every page and index of the store.
func checkIntegrity(t *testing.T, dir string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*.db"))
	if err != nil || len(files) != 1 {
		t.Fatalf("the databases are %v (%v), want one", files, err)
	}
	db, err := sql.Open("sqlite", files[0])
	harness.Must(t, err)
	defer db.Close()
	var verdict string
	harness.Must(t, db.QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict))
	if verdict != "ok" {
		t.Errorf("SQLite's integrity check says: %s", verdict)
	}
}
