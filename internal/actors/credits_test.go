package actors

import (
	"testing"

	"github.com/mensajero/mensajero/internal/message"
)

func creditsFor(room int, perSecond float64) (c *credits, nudges *int) {
	nudges = new(int)
	return newCredits(DefaultMaxInFlight, func() capacity { return capacity{room: room, perSecond: perSecond} }, func() { *nudges++ }), nudges
}

// fill takes credits until none is free.
func fill(c *credits, priority message.Priority, size int) (held []*credit) {
	for {
		cr, wait := c.request(&message.Message{Summary: message.Summary{Priority: priority, Size: size}}, func() {})
		if wait {
			c.release(cr)
		}
		if cr == nil || wait {
			return held
		}
		held = append(held, cr)
	}
}

func TestCreditsAreBoundedAndEveryPriorityHasItsShare(t *testing.T) {
	c, _ := creditsFor(210, 1)
	if low, normal, high := len(fill(c, message.Low, 1)), len(fill(c, message.Normal, 1)), len(fill(c, message.High, 1)); low != 210 || normal != 40 || high != 160 {
		t.Errorf("low got %d, then normal %d, then high %d", low, normal, high)
	}
	c, _ = creditsFor(210, 1)
	if large := len(fill(c, message.Normal, 10<<20)); large != 4 {
		t.Errorf("%d messages of 10 MiB are held", large)
	}
	c, _ = creditsFor(0, 0)
	if _, polled := c.allow(message.High, true); polled || len(fill(c, message.High, 1)) > 0 {
		t.Error("a node that cannot send holds a message")
	}
}

func TestBacklogHasFirstCall(t *testing.T) {
	c, nudges := creditsFor(8, 1000)
	held := fill(c, message.Normal, 1)
	c.parked(message.Normal)
	granted := false
	waiter, wait := c.request(&message.Message{Summary: message.Summary{Priority: message.Normal}}, func() { granted = true })
	if !wait {
		t.Fatal("a request does not wait for a fast relay")
	}

	c.release(held[0])
	c.release(held[1])
	allowed, _ := c.allow(message.Normal, false)
	if granted || *nudges != 1 || allowed.count != 2 {
		t.Fatalf("granted to intake: %t; %d nudges; the scheduler may claim %d", granted, *nudges, allowed.count)
	}
	c.charge(message.Normal, 1)
	if c.claimed(allowed, 1, 1); !granted || !c.stopWaiting(waiter) {
		t.Error("the request did not get the credit that the backlog left")
	}
}

func TestIntakeDoesNotWaitBehindLongBacklog(t *testing.T) {
	c, _ := creditsFor(2000, 1000)
	allowed, _ := c.allow(message.Normal, true)
	c.claimed(allowed, allowed.count, allowed.count)
	if cr, _ := c.request(&message.Message{Summary: message.Summary{Priority: message.Normal}}, func() {}); cr != nil {
		t.Error("a normal message went ahead of the backlog, or waited for it")
	}
	if len(fill(c, message.High, 1)) == 0 {
		t.Error("a high message waits for a normal backlog")
	}
}
