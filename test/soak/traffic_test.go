//go:build chaos && linux

package soak_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/mensajero/mensajero/test/audit"
	"github.com/mensajero/mensajero/test/harness"
)

// The load waits while more than this is outstanding, which is what bounds the audit's memory.
const (
	mostUnfinished    = 10_000
	mostBehindWebhook = 50_000
	mostBounces       = 200
	mostMetered       = 300
)

// traffic is the applications that send, and the mail servers that send bounces back.
type traffic struct {
	*service
	readers *readers
	seed    uint64

	// Past allowance messages, the clients go on only at a slow pace.
	allowance, serial, repeated, limitedOut, digests atomic.Int64
	failure                                          atomic.Pointer[error]
	// accepted has the requests of the key with a limit.
	accepted audit.Meter
	byKey    map[string]*atomic.Int64

	stop func()
}

func newTraffic(s *service, readers *readers, seed uint64) *traffic {
	tr := &traffic{service: s, readers: readers, seed: seed, stop: func() {}, byKey: map[string]*atomic.Int64{
		"shop": {}, "news": {}, "scanner": {}, "alerts": {}, "digest": {},
	}}
	var servers sync.WaitGroup
	s.t.Cleanup(func() {
		tr.stop()
		servers.Wait()
	})
	for i := range 16 {
		servers.Go(func() { tr.sendBounces(&client{nodes: s.nodes, place: i}) })
	}
	return tr
}

func (tr *traffic) allow(messages int) { tr.allowance.Store(int64(messages)) }

// start starts the clients. After stop, each goes on until its last request is acknowledged.
func (tr *traffic) start() {
	var stopped atomic.Bool
	var clients sync.WaitGroup
	tr.stop = func() {
		stopped.Store(true)
		clients.Wait()
	}
	run := func(count int, key string, turn func(*client)) {
		for i := range count {
			clients.Go(func() {
				c := &client{nodes: tr.nodes, key: key, place: i}
				defer c.hangUp()
				for !stopped.Load() {
					if tr.heldBy() != "" {
						time.Sleep(50 * time.Millisecond)
						continue
					}
					turn(c)
				}
			})
		}
	}
	// A short run has fewer requests under way, so that it can share a machine.
	many := min(48, audit.Size(tr.t, 12, 1000))
	batch := many + 12
	if tr.set != nil {
		// A replica set is slower, and with more under way the requests would outlast their time-out.
		many = min(many, 24)
	}
	run(many, "shop", func(c *client) { tr.sendMixed(c, (*client).single, 1) })
	run(many, "scanner", func(c *client) { tr.sendMixed(c, (*client).bySMTP, 1) })
	run(many/4, "news", func(c *client) { tr.sendMixed(c, (*client).batch, batch) })
	run(12, "alerts", tr.sendAlert)
	run(2, "digest", tr.sendDigests)
}

// heldBy names what the load is waiting for, or is empty.
func (tr *traffic) heldBy() string {
	switch totals := tr.books.Totals(); {
	case totals.Acknowledged-totals.Finished[audit.Feed] > mostUnfinished:
		return "mail whose end the feed has not told"
	case totals.Acknowledged-totals.Finished[audit.Webhook] > mostBehindWebhook:
		return "the webhook"
	case len(tr.relays.bounces) > mostBounces:
		return "bounces that have not been taken"
	case tr.readers.behind():
		return "the reader of the store"
	}
	return ""
}

func (tr *traffic) sendMixed(c *client, through door, size int) {
	if int64(tr.books.Totals().Acknowledged) > tr.allowance.Load() {
		time.Sleep(time.Second)
		size = 1
	}
	letters := make([]letter, size)
	for i := range letters {
		letters[i] = anyLetter(c.key, tr.serial.Add(1), tr.seed)
	}
	tr.deliver(c, through, letters)
}

func (tr *traffic) sendAlert(c *client) {
	began := time.Now()
	if tr.deliver(c, (*client).single, []letter{goodLetter(c.key, tr.serial.Add(1))}) != nil {
		tr.accepted.Use(began, time.Now())
	}
}

// sendDigests keeps a small backlog in front of the quota.
func (tr *traffic) sendDigests(c *client) {
	if tr.digests.Load()-int64(tr.relays.taken.Count()) > mostMetered {
		time.Sleep(50 * time.Millisecond)
		return
	}
	letters := make([]letter, 50)
	for i := range letters {
		letters[i] = goodLetter(c.key, tr.serial.Add(1))
	}
	tr.digests.Add(int64(len(tr.deliver(c, (*client).batch, letters))))
}

// sendAtOnce has that many clients send one message at the same moment, through every node.
func (tr *traffic) sendAtOnce(times int) {
	l, ids := goodLetter("shop", tr.serial.Add(1)), make([][]string, times)
	var clients sync.WaitGroup
	for i := range times {
		clients.Go(func() {
			ids[i] = tr.deliver(&client{nodes: tr.nodes, key: "shop", place: i}, (*client).single, []letter{l})
		})
	}
	clients.Wait()
	for _, heard := range ids {
		if fmt.Sprint(heard) != fmt.Sprint(ids[0]) {
			tr.books.Fault("%s was acknowledged as both %v and %v", l.Subject, ids[0], heard)
		}
	}
}

// deliver offers letters until all are acknowledged, and returns their ids. It returns nil if it gives up.
func (tr *traffic) deliver(c *client, through door, letters []letter) []string {
	ids, began := make([]string, len(letters)), time.Now()
	done := tr.insist(c, letters[0].Subject, func(ctx context.Context) error {
		inDoubt := time.Since(began) > tr.retention/3
		for i := 0; inDoubt && i < len(letters); i++ {
			tr.books.InDoubt(letters[i].want, ids[i])
		}
		heard, err := through(c, ctx, letters)
		for i, id := range heard {
			switch {
			case id == "" || id == ids[i]:
			case ids[i] == "" || inDoubt:
				ids[i] = id
				tr.books.Acknowledged(id, letters[i].want)
			default:
				tr.books.Fault("%s was acknowledged as both %s and %s", letters[i].Subject, ids[i], id)
			}
		}
		return err
	})
	if !done {
		return nil
	}
	tr.byKey[c.key].Add(int64(len(ids)))
	return ids
}

// insist repeats a request until it succeeds. It gives up on one that the key's limit refuses, unless
// an earlier try may yet turn out to have stored it.
func (tr *traffic) insist(c *client, what string, try func(context.Context) error) bool {
	if c.requests++; c.requests%100 == 0 {
		c.moveOn()
	}
	var inDoubtAt time.Time
	ctx, began := tr.t.Context(), time.Now()
	// The pauses grow, or else the clients would keep a store that has fallen behind from ever catching up.
	for ; ctx.Err() == nil; time.Sleep(100*time.Millisecond + min(time.Since(began)/3, 5*time.Second)) {
		err := try(ctx)
		switch {
		case err == nil:
			return true
		case errors.Is(err, errLimited):
			if time.Since(inDoubtAt) > answerWithin {
				tr.limitedOut.Add(1)
				time.Sleep(250 * time.Millisecond)
				return false
			}
			continue
		case time.Since(began) > 2*harness.Patience:
			tr.books.Fault("%s was not acknowledged in %v: %v", what, 2*harness.Patience, err)
			return false
		case errors.Is(err, audit.ErrBroken):
			tr.books.Fault("%s, at node %s: %v", what, c.node().name, err)
		}
		inDoubtAt = time.Now()
		tr.repeated.Add(1)
		tr.failure.Store(&err)
		c.moveOn()
	}
	return false
}

func (tr *traffic) lastFailure() error {
	if err := tr.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (tr *traffic) sendBounces(c *client) {
	defer c.hangUp()
	for {
		select {
		case <-tr.t.Context().Done():
			return
		case b := <-tr.relays.bounces:
			tr.insist(c, "the bounce of "+b.messageID, func(ctx context.Context) error {
				return c.converse(ctx, func(session *smtp.Client) error {
					return session.SendMail("", []string{b.returnPath}, strings.NewReader(b.mail()))
				})
			})
			c.moveOn()
		}
	}
}
