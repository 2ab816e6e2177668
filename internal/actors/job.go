package actors

import (
	"container/list"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
)

type jobState uint8

const (
	answered  jobState = iota // the processor has, or is about to get, its Notified
	waiting                   // in the outbox
	taken                     // a notifier has it, and the relay has no copy
	committed                 // the final dot may be on its way
)

// job is a processor's standing with the outbox. All but claim and from is under the outbox's lock.
type job struct {
	claim *claim
	from  replyTo

	fsm.Notify
	state jobState
	place *list.Element
	// unrecorded is set from the first time that a notifier takes the job until the processor ends.
	unrecorded bool
	// trial means that it was taken to see whether a relay that is down is back.
	trial bool
}

// sendable reports whether the final dot may be sent now.
func (j *job) sendable(now time.Time) bool {
	expires := j.Message.ExpiresAt
	return j.claim.left(now) > 0 && (expires.IsZero() || now.Before(expires))
}

// jobQueue is a queue for each priority, served in proportion to their weights.
type jobQueue struct {
	queues [len(message.Priorities)]list.List
	// owed is each priority's balance in a smooth weighted round robin.
	owed [len(message.Priorities)]int
	len  int
}

// push puts a job that has had its turn already ahead of the others.
func (q *jobQueue) push(j *job) {
	if queue := &q.queues[j.Message.Priority]; j.unrecorded {
		j.place = queue.PushFront(j)
	} else {
		j.place = queue.PushBack(j)
	}
	q.len++
}

func (q *jobQueue) remove(j *job) {
	q.queues[j.Message.Priority].Remove(j.place)
	j.place = nil
	q.len--
}

// next returns the job whose turn it is, or nil. The turn passes only with pop.
func (q *jobQueue) next() *job {
	var best *job
	var most int
	for _, p := range message.Priorities {
		if front := q.queues[p].Front(); front != nil && (best == nil || q.owed[p]+p.Weight() > most) {
			best, _ = front.Value.(*job)
			most = q.owed[p] + p.Weight()
		}
	}
	return best
}

func (q *jobQueue) pop(j *job) {
	for _, p := range message.Priorities {
		if q.queues[p].Len() > 0 {
			q.owed[p] += p.Weight()
			q.owed[j.Message.Priority] -= p.Weight()
		}
	}
	q.remove(j)
}
