package actors

import (
	"time"

	"github.com/mensajero/mensajero/internal/supervision"
)

const (
	// firstGuess is how long a message is taken to occupy a connection until some have been timed.
	firstGuess = 10 * time.Millisecond
	// paceSlack is how late a paced notifier may wake without the quota for that time being lost.
	paceSlack = 10 * time.Millisecond
)

// route is the outbox's record of one relay. All but Relay is under its lock.
type route struct {
	Relay
	// The first seat probes the relay while it is down.
	seats []*seat

	standing standing
	// since is when it last went up or down, and reason why it is down.
	since  time.Time
	reason string
	// drops counts the connections lost in a transaction since the relay last judged a message.
	drops int

	// nextTurn is when the relay's quota allows another transaction.
	nextTurn time.Time
	// Moving averages of a message's time on a connection, and of its recipients.
	busy       time.Duration
	recipients float64
}

func newRoute(relay Relay) *route {
	r := &route{Relay: relay, since: time.Now().UTC(), busy: firstGuess, recipients: 1}
	for range relay.Connections {
		r.seats = append(r.seats, &seat{route: r, ref: supervision.NewRef[notifierMail](1)})
	}
	return r
}

func (r *route) count() (present, connected int) {
	for _, s := range r.seats {
		if s.activity != away {
			present++
		}
		if s.connected {
			connected++
		}
	}
	return present, connected
}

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

// timed adds a transaction to the averages.
func (r *route) timed(recipients int, busy time.Duration) {
	const smoothing = 16
	r.busy += (busy - r.busy) / smoothing
	r.recipients += (float64(recipients) - r.recipients) / smoothing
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
