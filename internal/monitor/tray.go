package monitor

import "sync"

// trayCapacity is several seconds of a busy node's work.
const trayCapacity = 16384

// tray collects items from many goroutines until the bus takes them all at once, so that the bus
// is woken once a batch rather than once an item. The zero value is empty.
type tray[T any] struct {
	mu      sync.Mutex
	items   []T
	dropped int
}

// put adds an item, or counts it as dropped if the tray is full. It reports whether the item is
// the first since the last take, in which case the caller must wake the bus.
func (t *tray[T]) put(item T) (first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.items) == trayCapacity {
		t.dropped++
		return false
	}
	t.items = append(t.items, item)
	return len(t.items) == 1
}

// take empties the tray.
func (t *tray[T]) take() (items []T, dropped int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	items, dropped = t.items, t.dropped
	t.items, t.dropped = make([]T, 0, len(items)), 0
	return items, dropped
}
