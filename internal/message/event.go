package message

import "time"

// Event announces that a message's status changed.
type Event struct {
	ID       string
	Owner    string
	Status   Status
	Reason   Reason
	Attempts int
	Node     string
	At       time.Time
}

// Announce describes the message's present status as an event.
func (m *Message) Announce(by Stamp) Event {
	return Event{ID: m.ID, Owner: m.Owner, Status: m.Status, Reason: m.Reason, Attempts: m.Attempts, Node: by.Node, At: by.At}
}
