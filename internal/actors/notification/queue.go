package notification

import (
	"container/list"
	"slices"

	"github.com/mensajero/mensajero/internal/message"
)

// queue holds the waiting jobs of each lane, in order. A relay serves the priorities in proportion to their
// weights, and within a priority gives each key as many recipients as the others.
type queue struct {
	// lanes has those with a waiting job, by priority and then in the order in which they got one.
	lanes [len(message.Priorities)][]*waitingLane
	byKey map[message.Lane]*waitingLane
	len   int
}

type waitingLane struct {
	message.Lane
	path *path
	jobs list.List
}

// turns is what one relay has sent for each priority and lane. It is the relay's own, so that mail
// sent through one relay costs a key no turns at another.
type turns struct {
	// owed is each priority's balance in a smooth weighted round robin.
	owed [len(message.Priorities)]int
	// Turns are numbered in recipients. present is the number of each priority's latest turn, and next
	// that of each lane's next one. A lane that was idle is behind, and joins at the present.
	present [len(message.Priorities)]int
	next    map[message.Lane]int
}

func (t *turns) of(lane message.Lane) int { return max(t.next[lane], t.present[lane.Priority]) }

// push puts a job last in its lane, or first if it has had a turn already and comes back for more.
func (q *queue) push(j *Job, p *path) {
	lane := q.byKey[j.lane()]
	if lane == nil {
		lane = &waitingLane{Lane: j.lane(), path: p}
		q.byKey[lane.Lane], q.lanes[lane.Priority] = lane, append(q.lanes[lane.Priority], lane)
	}
	if j.unrecorded {
		j.place = lane.jobs.PushFront(j)
	} else {
		j.place = lane.jobs.PushBack(j)
	}
	q.len++
}

func (q *queue) remove(j *Job) {
	lane := q.byKey[j.lane()]
	lane.jobs.Remove(j.place)
	j.place = nil
	q.len--
	if lane.jobs.Len() == 0 {
		delete(q.byKey, lane.Lane)
		q.lanes[lane.Priority] = slices.DeleteFunc(q.lanes[lane.Priority], func(other *waitingLane) bool { return other == lane })
	}
}

// next returns the job whose turn it is at a relay, or nil. The turn passes only with pop.
func (q *queue) next(r *relayState) *Job {
	var best *waitingLane
	var most int
	for _, p := range message.Priorities {
		if owed := r.turns.owed[p] + p.Weight(); best == nil || owed > most {
			if lane := q.nextLane(r, p); lane != nil {
				best, most = lane, owed
			}
		}
	}
	if best == nil {
		return nil
	}
	return best.first()
}

// first returns the lane's first job that is not kept as a test, or nil.
func (l *waitingLane) first() *Job {
	for place := l.jobs.Front(); place != nil; place = place.Next() {
		if j, _ := place.Value.(*Job); !j.isKept() {
			return j
		}
	}
	return nil
}

// nextLane returns the lane of a priority with the earliest turn at a relay, or nil.
func (q *queue) nextLane(r *relayState, p message.Priority) (best *waitingLane) {
	var earliest int
	for _, lane := range q.lanes[p] {
		if lane.path.chosen != r || lane.first() == nil {
			continue
		}
		turn := r.turns.of(lane.Lane)
		if turn == r.turns.present[p] {
			return lane
		}
		if best == nil || turn < earliest {
			best, earliest = lane, turn
		}
	}
	return best
}

// pop removes a job, and charges its priority and its lane for a turn with so many recipients.
func (q *queue) pop(j *Job, r *relayState, recipients int) {
	t, lane := &r.turns, j.lane()
	for _, p := range message.Priorities {
		if slices.ContainsFunc(q.lanes[p], func(other *waitingLane) bool { return other.path.chosen == r }) {
			t.owed[p] += p.Weight()
			t.owed[lane.Priority] -= p.Weight()
		}
	}
	t.present[lane.Priority] = t.of(lane)
	t.next[lane] = t.present[lane.Priority] + recipients
	q.remove(j)
}

// along yields the jobs whose paths meet a condition: the most urgent priority first, and each lane in its order.
func (q *queue) along(wanted func(*path) bool) func(yield func(*Job) bool) {
	return func(yield func(*Job) bool) {
		for _, lanes := range q.lanes {
			for _, lane := range lanes {
				if !wanted(lane.path) {
					continue
				}
				for place := lane.jobs.Front(); place != nil; place = place.Next() {
					if j, _ := place.Value.(*Job); !yield(j) {
						return
					}
				}
			}
		}
	}
}

// count counts the jobs whose paths meet a condition.
func (q *queue) count(wanted func(*path) bool) (count int) {
	for _, lane := range q.byKey {
		if wanted(lane.path) {
			count += lane.jobs.Len()
		}
	}
	return count
}

// find returns the job of the message with this id, or nil.
func (q *queue) find(id string) *Job {
	if id == "" {
		return nil
	}
	for j := range q.along(func(*path) bool { return true }) {
		if j.request.Message.ID == id {
			return j
		}
	}
	return nil
}
