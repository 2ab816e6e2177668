package actors

import (
	"time"

	"github.com/mensajero/mensajero/internal/monitor"
	"github.com/mensajero/mensajero/internal/supervision"
)

const (
	// firstGuess is how long a message is taken to occupy a connection until some have been timed.
	firstGuess = 10 * time.Millisecond
	// paceSlack is how late a paced notifier may wake without the quota for that time being lost.
	paceSlack = 10 * time.Millisecond
	// mayBeStale is the shortest idleness after which a relay is thought to close connections.
	mayBeStale = 100 * time.Millisecond
)

// route is the outbox's record of one relay. All but Relay is under its lock.
type route struct {
	Relay
	// The first seat probes the relay while it is down.
	seats []*seat

	monitor.Health
	// dialled is false until the first dial, which is made at start so that a bad setting shows early.
	dialled bool
	// needsTrial means that the relay went down in a transaction, so a good dial proves nothing.
	needsTrial bool
	// drops counts the connections lost in a transaction since the relay last judged a message.
	drops int

	// nextTurn is when the relay's quota allows another transaction.
	nextTurn time.Time
	// Moving averages of a message's time on a connection, and of its recipients.
	busy       time.Duration
	recipients float64
}

// seat is the outbox's record of one incarnation of a notifier. The next gets a new one, so an
// abandoned notifier that returns at last cannot disturb its successor.
type seat struct {
	route *route
	ref   *supervision.Ref[notifierMail]

	// present is false while the notifier backs off. An idle one does nothing until it is woken.
	present, connected, idle bool
	idleSince                time.Time
	// onTrial means that the notifier's job was taken to see whether a relay that is down is back.
	onTrial bool
}

func newRoute(relay Relay) *route {
	r := &route{Relay: relay, Health: monitor.Health{Up: true, Since: time.Now().UTC()}, busy: firstGuess, recipients: 1}
	for range relay.Connections {
		r.seats = append(r.seats, &seat{route: r, ref: supervision.NewRef[notifierMail](1)})
	}
	return r
}

func (r *route) count() (present, connected int) {
	for _, s := range r.seats {
		if s.present {
			present++
		}
		if s.connected {
			connected++
		}
	}
	return present, connected
}

// awaitsTrial reports whether the relay is down, and connected again to be tried with one message.
func (r *route) awaitsTrial() bool { return !r.Up && r.needsTrial && r.seats[0].connected }

// spend takes a transaction's recipients from the quota.
func (r *route) spend(now time.Time, recipients int) {
	if r.Pace == 0 {
		return
	}
	if now.Sub(r.nextTurn) > paceSlack {
		r.nextTurn = now
	}
	r.nextTurn = r.nextTurn.Add(time.Duration(recipients) * r.Pace)
}

// capacity is how much sending a node can take on.
type capacity struct {
	perSecond float64
	// room is the number of messages worth holding. It is zero when nothing can be sent.
	room int
}

func (r *route) capacity() capacity {
	present, _ := r.count()
	present = max(present, 1)
	perSecond, least := float64(present)/max(r.busy, time.Microsecond).Seconds(), 2*present
	if r.Pace > 0 {
		perSecond, least = min(perSecond, 1/(r.Pace.Seconds()*r.recipients)), 1
	}
	return capacity{perSecond: perSecond, room: max(int(perSecond*holdFor.Seconds()), least)}
}

// dropIdleConnections follows a broken transaction. Connections that have lain idle are then likely
// to be dead too, and the message should not have to find that out one by one.
func (r *route) dropIdleConnections(now time.Time) {
	for _, s := range r.seats {
		if s.idle && s.connected && now.Sub(s.idleSince) > mayBeStale {
			s.connected = false
			_ = s.ref.Force(hangUp)
		}
	}
}

func (s *seat) wake() {
	s.idle = false
	_ = s.ref.Force(work)
}
