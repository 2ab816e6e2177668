package cluster_test

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

// relay is a test relay that knows which node is on each connection, by the name in its EHLO. Any
// node may claim any message, so a test that needs a message's holder asks the relay.
type relay struct {
	*relaytest.Relay
	nodes sync.Map // connection number → node name
	trap  atomic.Pointer[relaytest.Script]
}

func startRelay(t *testing.T) *relay {
	t.Helper()
	r := &relay{}
	r.Relay = relaytest.Start(t, relaytest.Options{Delay: 5 * time.Millisecond, Script: func(c relaytest.Command) relaytest.Action {
		if c.Verb == "EHLO" {
			r.nodes.Store(c.Connection, c.Arg)
		}
		if trap := r.trap.Load(); trap != nil {
			return (*trap)(c)
		}
		return relaytest.Action{}
	}})
	return r
}

// held is a message that a node is sending, and that the relay keeps waiting.
type held struct {
	id     string
	holder node
	others []node
	// release lets the relay answer.
	release func()
}

// hold sends a message, and returns once some node's attempt at it has got as far as the verb, which
// is RCPT or the end of data. On release that attempt gets the action. Later ones go through.
func (c cluster) hold(t *testing.T, verb string, then relaytest.Action) held {
	t.Helper()
	const recipient = "held@example.org"
	caught, released := make(chan string, 1), make(chan struct{})
	var sprung atomic.Bool
	trap := relaytest.Script(func(command relaytest.Command) relaytest.Action {
		ours := command.Arg == recipient || bytes.Contains(command.Data, []byte(recipient))
		if command.Verb != verb || !ours || sprung.Swap(true) {
			return relaytest.Action{}
		}
		name, _ := c.relay.nodes.Load(command.Connection)
		caught <- name.(string)
		<-released
		return then
	})
	c.relay.trap.Store(&trap)

	h := held{release: sync.OnceFunc(func() { close(released) })}
	t.Cleanup(h.release)
	h.id = c.load.SendTo(recipient)
	select {
	case name := <-caught:
		h.holder, h.others = c.split(name)
	case <-time.After(harness.Patience):
		t.Fatalf("no node tried to send %s", h.id)
	}
	return h
}
