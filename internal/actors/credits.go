package actors

import (
	"slices"
	"sync"
	"time"

	"github.com/mensajero/mensajero/internal/message"
)

const (
	// holdFor is how much sending a node keeps claimed and in memory. The rest waits in the store.
	holdFor = 2 * time.Second
	// creditPatience is how long a new message may wait for a credit before it is stored unclaimed.
	// A short wait is cheaper than the extra write and read, and paces clients to a relay that is
	// nearly as fast as they are.
	creditPatience = 250 * time.Millisecond
	// creditBytes bounds the content held for each priority, give or take one message.
	creditBytes = 32 << 20
	// A claim takes at most maxClaim messages, or pollClaim when none is known to be due.
	maxClaim  = 500
	pollClaim = 32
	// manyDue stands for a backlog of unknown length.
	manyDue = 1 << 30
)

// credit is the right to hold one claimed message in memory.
type credit struct {
	priority message.Priority
	size     int
	// granted is set while the credit is awaited, and called when it is given.
	granted func()
}

// account is one priority's use of the credits.
type account struct {
	held, bytes int
	// backlog estimates the due messages in the store. They have first call on credits.
	backlog int
	waiting []*credit
}

// credits shares a node's room for claimed messages between intake and the scheduler. It is a
// counter under a lock and not an actor, so that no request queues behind one goroutine.
type credits struct {
	ceiling  int
	capacity func() capacity
	nudge    func()

	mu       sync.Mutex
	accounts [len(message.Priorities)]account
	// nudged is set from a nudge until the scheduler next asks for an allowance.
	nudged, claiming bool
}

// newCredits leaves most processors to intake. nudge tells the scheduler that a claim is worth making.
func newCredits(maxInFlight int, capacity func() capacity, nudge func()) *credits {
	return &credits{ceiling: max(maxInFlight/4, 1), capacity: capacity, nudge: nudge}
}

// limit is a priority's weighted share of the room, or all that the others leave if that is more.
func (c *credits) limit(p message.Priority) int {
	room := min(c.capacity().room, c.ceiling)
	if room == 0 {
		return 0
	}
	unused, weights := room, 0
	for _, other := range message.Priorities {
		weights += other.Weight()
		if other != p {
			unused -= c.accounts[other].held
		}
	}
	return max(room*p.Weight()/weights, unused, 1)
}

func (c *credits) freeForIntake(p message.Priority) bool {
	a := &c.accounts[p]
	return a.backlog == 0 && a.held < c.limit(p) && a.bytes < creditBytes
}

func (a *account) charge(cr *credit) {
	a.held++
	a.bytes += cr.size
}

// request asks for a credit for a new message. It returns nil if none will be free soon. If wait is
// true, granted is called once the credit is the caller's, unless stopWaiting comes first.
func (c *credits) request(m *message.Message, granted func()) (cr *credit, wait bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := &c.accounts[m.Priority]
	cr = &credit{priority: m.Priority, size: m.Size}
	c.share(m.Priority)
	if c.freeForIntake(m.Priority) {
		a.charge(cr)
		return cr, false
	}
	if ahead := a.backlog + len(a.waiting); float64(ahead+1) > c.capacity().perSecond*creditPatience.Seconds() {
		return nil, false
	}
	cr.granted = granted
	a.waiting = append(a.waiting, cr)
	return cr, true
}

// stopWaiting reports whether the credit was granted. If not, it never will be.
func (c *credits) stopWaiting(cr *credit) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.dequeue(cr)
}

func (c *credits) dequeue(cr *credit) bool {
	if cr.granted == nil {
		return false
	}
	a := &c.accounts[cr.priority]
	a.waiting = slices.DeleteFunc(a.waiting, func(other *credit) bool { return other == cr })
	return true
}

// release gives back a credit, or a place in the queue for one.
func (c *credits) release(cr *credit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dequeue(cr) {
		return
	}
	a := &c.accounts[cr.priority]
	a.held--
	a.bytes -= cr.size
	for _, p := range message.Priorities {
		c.share(p)
	}
}

// parked notes that a due message was left in the store.
func (c *credits) parked(p message.Priority) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := &c.accounts[p]
	a.backlog = min(a.backlog+1, manyDue)
	c.share(p)
}

// share offers what is free to the backlog, and failing that to the requests that wait.
func (c *credits) share(p message.Priority) {
	a := &c.accounts[p]
	if a.backlog > 0 && !c.nudged && c.claimable(p) > 0 {
		c.nudged = true
		c.nudge()
	}
	for len(a.waiting) > 0 && c.freeForIntake(p) {
		cr := a.waiting[0]
		a.waiting[0], a.waiting = nil, a.waiting[1:]
		a.charge(cr)
		cr.granted()
		cr.granted = nil
	}
}

// claimable is how much of a backlog to claim now: none until a batch is worth its write.
func (c *credits) claimable(p message.Priority) int {
	a, limit := &c.accounts[p], c.limit(p)
	free := limit - a.held
	if free < min(a.backlog, (limit+3)/4) || a.bytes > creditBytes*3/4 {
		return 0
	}
	return min(free, maxClaim)
}

// allowance is the scheduler's leave to make one claim. It must be followed by claimed.
type allowance struct {
	priority     message.Priority
	count, bytes int
	// backlog is the estimate from before the claim.
	backlog int
}

// allow says how much the scheduler may claim. A poll may overdraw a little, or a node that intake
// keeps full would never learn that retries have come due.
func (c *credits) allow(p message.Priority, poll bool) (allowance, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := &c.accounts[p]
	allowed := allowance{priority: p, bytes: max(creditBytes-a.bytes, 1), backlog: a.backlog}
	switch {
	case a.backlog > 0:
		allowed.count = c.claimable(p)
	case poll:
		allowed.count = min(c.limit(p), pollClaim)
	}
	c.nudged, c.claiming = false, allowed.count > 0
	return allowed, c.claiming
}

// charge gives a credit to a message that the scheduler has claimed.
func (c *credits) charge(p message.Priority, size int) *credit {
	c.mu.Lock()
	defer c.mu.Unlock()
	cr := &credit{priority: p, size: size}
	c.accounts[p].charge(cr)
	return cr
}

// claimed ends a claim that took count messages and so many bytes, and updates the estimate.
func (c *credits) claimed(allowed allowance, count, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := &c.accounts[allowed.priority]
	switch full := count == allowed.count || 2*bytes >= allowed.bytes; {
	case !full:
		a.backlog -= allowed.backlog
	case count <= allowed.backlog:
		a.backlog = max(a.backlog-count, 1)
	default:
		a.backlog = manyDue
	}
	c.claiming = false
	c.share(allowed.priority)
}

func (c *credits) isClaiming() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.claiming
}
