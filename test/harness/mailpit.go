package harness

import (
	"net/http"
	"path/filepath"
	"slices"
)

// Mailpit is a running Mailpit, with a client aimed at its API.
type Mailpit struct {
	*Process
	API Client
	// SMTPAddress is 127.0.0.1:port.
	SMTPAddress string
}

// StartMailpit starts Mailpit with any further flags, and waits until it takes mail.
func StartMailpit(t TB, flags ...string) *Mailpit {
	t.Helper()
	path, web, smtp := Program(t, "mailpit"), Address(t), Address(t)
	args := slices.Concat([]string{
		"--listen", web, "--smtp", smtp, "--database", filepath.Join(t.TempDir(), "mailpit.db"),
		"--disable-version-check", "--smtp-disable-rdns",
	}, flags)
	m := &Mailpit{Process: Start(t, Command{Path: path, Args: args}), API: NewClient(t, "http://"+web), SMTPAddress: smtp}
	m.AwaitListening(smtp)
	m.Await("Mailpit to be ready", func() error { return m.API.Probe("/readyz", http.StatusOK) })
	return m
}
