package e2e

import (
	"errors"
	"net/http"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

// onTheWire starts a server and a message whose final answer the relay holds back until answer is called.
func onTheWire(t *testing.T, flags ...string) (server *harness.Server, id string, answer func()) {
	t.Helper()
	asked, answered := make(chan struct{}), make(chan struct{})
	ask := sync.OnceFunc(func() { close(asked) })
	relay := relaytest.Start(t, relaytest.Options{Script: func(c relaytest.Command) relaytest.Action {
		if c.Verb == relaytest.EndOfData {
			ask()
			<-answered
		}
		return relaytest.Action{}
	}})
	answer = sync.OnceFunc(func() { close(answered) })
	t.Cleanup(answer)

	server = harness.StartServer(t, append(flags, "--smtp-url", relay.URL())...)
	id = server.Send(t, harness.Draft("On the wire")).ID
	server.Await("the end of data", func() error {
		select {
		case <-asked:
			return nil
		default:
			return errors.New("the relay has not seen it")
		}
	})
	return server, id, answer
}

func awaitDraining(server *harness.Server) {
	server.Await("intake to close", func() error { return server.Probe("/readyz", http.StatusServiceUnavailable) })
}

func TestAStopClosesIntakeAndFinishesWhatIsOnTheWire(t *testing.T) {
	t.Parallel()
	server, id, answer := onTheWire(t, "--shutdown-timeout", "5m")
	server.Stream(t, "/v1/events")

	server.Signal(os.Interrupt)
	awaitDraining(server)
	server.Post(t, "/v1/messages", harness.Draft("Too late")).Want(t, http.StatusServiceUnavailable)
	server.AwaitStatus(t, id, "sending")
	answer()
	if code := server.Wait(); code != 0 {
		t.Errorf("exit code %d, want 0", code)
	}

	server.Restart()
	if m := server.Message(t, id); m.Status != "sent" || len(m.Entries("interrupted", "uncertain")) > 0 {
		t.Errorf("got %+v, want it sent before the stop", m)
	}
}

func TestAStopDoesNotOutwaitItsTimeout(t *testing.T) {
	t.Parallel()
	server, id, answer := onTheWire(t, "--shutdown-timeout", "1s")
	began := time.Now()
	// Under the default timeout, it would wait 23 s for the relay.
	if code := server.Stop(); code != 0 || time.Since(began) > 22*time.Second {
		t.Errorf("exit code %d after %s, want 0", code, time.Since(began))
	}

	answer()
	server.Restart()
	harness.Eventually(t, "the history to explain a second copy", func() error {
		if len(server.Message(t, id).Entries("interrupted", "uncertain")) == 0 {
			return errors.New("it does not")
		}
		return nil
	})
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	server, _, _ := onTheWire(t, "--shutdown-timeout", "5m")
	server.Signal(syscall.SIGTERM)
	awaitDraining(server)
	if code := server.Stop(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
	wantIn(t, server.Stderr(), "msg=stopping", "second signal")
}
