package supervision

// queue is a first-in, first-out ring that grows on demand.
type queue[T any] struct {
	ring       []T // its length is zero or a power of two
	head, size int
}

func (q *queue[T]) push(item T) {
	if q.size == len(q.ring) {
		grown := make([]T, max(1, 2*q.size))
		n := copy(grown, q.ring[q.head:])
		copy(grown[n:], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	q.ring[(q.head+q.size)&(len(q.ring)-1)] = item
	q.size++
}

// first and pop need a queue that is not empty.
func (q *queue[T]) first() *T { return &q.ring[q.head] }

func (q *queue[T]) pop() T {
	var zero T
	item := q.ring[q.head]
	q.ring[q.head] = zero
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
	return item
}

// set is a set of pointers that allocates nothing for its first member, as
// most actors have at most one link, watcher or timer at a time.
type set[T any] struct {
	one  *T
	more map[*T]struct{}
}

func (s *set[T]) add(member *T) {
	if _, found := s.more[member]; found || s.one == member {
		return
	}
	if s.one == nil {
		s.one = member
		return
	}
	if s.more == nil {
		s.more = make(map[*T]struct{})
	}
	s.more[member] = struct{}{}
}

// remove reports whether member was in the set.
func (s *set[T]) remove(member *T) bool {
	if s.one == member {
		s.one = nil
		return true
	}
	_, found := s.more[member]
	delete(s.more, member)
	return found
}

// drain empties the set and returns what it held.
func (s *set[T]) drain() set[T] {
	held := *s
	*s = set[T]{}
	return held
}

func (s *set[T]) all(yield func(*T) bool) {
	if s.one != nil && !yield(s.one) {
		return
	}
	for member := range s.more {
		if !yield(member) {
			return
		}
	}
}
