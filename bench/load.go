package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// patience is how long a subject may go without answering or sending anything.
	patience = time.Minute
	// busyPause is how long a client waits after a 503.
	busyPause = 20 * time.Millisecond
)

// load is the messages of one run, and when each was offered and acknowledged.
type load struct {
	// rate, if set, is how many messages fall due each second. Latency then counts
	// from that moment, so a stall is not hidden by the clients waiting for it.
	rate int
	// offered and answered are by message number; read them once run has returned.
	offered, answered []time.Time

	next, acknowledged, refused atomic.Int64
}

// endpoint is where a client connects, and how it talks there.
type endpoint struct {
	address string
	greet   func(net.Conn) (client, error)
}

func newLoad(messages, rate int) *load {
	return &load{rate: rate, offered: make([]time.Time, messages), answered: make([]time.Time, messages)}
}

// run connects one client to each endpoint, and then submits every message. It
// returns when the first one was offered.
func (l *load) run(ctx context.Context, endpoints []endpoint) (began time.Time, err error) {
	group, ctx := errgroup.WithContext(ctx)
	var callers []*caller
	for _, to := range endpoints {
		c := &caller{to: to}
		defer c.hangUp()
		if err := c.dial(); err != nil {
			return began, err
		}
		callers = append(callers, c)
	}
	began = time.Now()
	for _, c := range callers {
		group.Go(func() error { return l.drive(ctx, c, began) })
	}
	return began, group.Wait()
}

func (l *load) drive(ctx context.Context, c *caller, began time.Time) error {
	for {
		n := int(l.next.Add(1) - 1)
		if n >= len(l.offered) {
			return nil
		}
		l.offered[n] = time.Now()
		if l.rate > 0 {
			l.offered[n] = began.Add(time.Duration(n) * time.Second / time.Duration(l.rate))
			time.Sleep(time.Until(l.offered[n]))
		}
		if err := l.submit(ctx, c, n); err != nil {
			return fmt.Errorf("message %d: %w", n, err)
		}
		l.answered[n] = time.Now()
		l.acknowledged.Add(1)
	}
}

func (l *load) submit(ctx context.Context, c *caller, n int) error {
	for deadline := time.Now().Add(patience); ctx.Err() == nil; {
		if err := c.client.SetDeadline(deadline); err != nil {
			return err
		}
		err := c.client.submit(n)
		if !errors.Is(err, errBusy) {
			return err
		}
		l.refused.Add(1)
		time.Sleep(busyPause)
		if errors.Is(err, errBusyAndClosed) {
			if err := c.dial(); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// caller is a client that can connect again.
type caller struct {
	to     endpoint
	client client
}

func (c *caller) dial() error {
	c.hangUp()
	conn, err := net.DialTimeout("tcp", c.to.address, patience)
	if err != nil {
		return err
	}
	if err = conn.SetDeadline(time.Now().Add(patience)); err == nil {
		c.client, err = c.to.greet(conn)
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

func (c *caller) hangUp() {
	if c.client.Conn != nil {
		_ = c.client.Close()
	}
}
