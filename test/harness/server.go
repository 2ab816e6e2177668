package harness

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Server is the built binary, serving, with a client aimed at it.
type Server struct {
	*Process
	Client
}

// StartServer starts the server with these flags in an empty folder, and waits until it is ready.
func StartServer(t TB, flags ...string) *Server {
	t.Helper()
	s := LaunchServer(t, Command{Args: flags})
	s.AwaitReady()
	return s
}

// LaunchServer starts the server and waits only until it listens, which it does without a store.
// The command's Path defaults to Binary. Unless the command says where to listen, the server gets a
// port that stays its own across restarts.
func LaunchServer(t TB, command Command) *Server {
	t.Helper()
	if command.Path == "" {
		command.Path = Binary(t)
	}
	setsListen := func(s string) bool {
		return strings.HasPrefix(s, "--listen") || strings.HasPrefix(s, "MENSAJERO_LISTEN=")
	}
	if !slices.ContainsFunc(slices.Concat(command.Args, command.Env), setsListen) {
		command.Args = slices.Concat(command.Args, []string{"--listen", Address(t)})
	}
	s := &Server{Process: Start(t, command)}
	s.Client = NewClient(t, s.awaitURL(0))
	return s
}

// Restart kills the server if it still runs, starts it again, and waits until it listens.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	earlier := len(s.Stdout())
	s.Process.Restart()
	// Other goroutines may be using the client, and the address changes only with port 0.
	if url := s.awaitURL(earlier); url != s.URL {
		s.URL = url
	}
}

// AwaitReady waits until /readyz answers 200.
func (s *Server) AwaitReady() {
	s.t.Helper()
	s.Await("the server to be ready", func() error { return s.Probe("/readyz", http.StatusOK) })
}

var listening = regexp.MustCompile(`listening on (https?://\S+:\d+)\D`)

// awaitURL returns the address that the server announces after the first bytes of its output.
func (s *Server) awaitURL(after int) (url string) {
	s.t.Helper()
	s.Await("the server to listen", func() error {
		match := listening.FindStringSubmatch(s.Stdout()[after:])
		if match == nil {
			return errors.New("it has not printed its address")
		}
		url = match[1]
		return nil
	})
	return url
}
