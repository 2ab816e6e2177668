package monitor

import (
	"slices"
	"time"

	"github.com/mensajero/mensajero/internal/supervision"
)

// TreeReport is this node's supervision tree at a moment.
type TreeReport struct {
	Node string      `json:"node"`
	Tree ActorReport `json:"tree"`
	// DeadLetters and Abandoned count since the node started.
	DeadLetters int `json:"dead_letters"`
	Abandoned   int `json:"abandoned"`
	// RecentDeadLetters are latest first.
	RecentDeadLetters []DeadLetter `json:"recent_dead_letters"`
}

// ActorReport is one actor of the tree, with those below it.
type ActorReport struct {
	Path string `json:"path"`
	// Strategy is empty for a worker.
	Strategy    string            `json:"strategy,omitempty"`
	State       supervision.State `json:"state"`
	Restarts    int               `json:"restarts"`
	Mailbox     int               `json:"mailbox"`
	LastFailure *Failure          `json:"last_failure"`
	Children    []ActorReport     `json:"children,omitempty"`
	// Dynamic counts the live children of a supervisor whose children come and go.
	Dynamic int `json:"dynamic,omitempty"`
}

// Failure is why an actor failed, and what its supervisor decided.
type Failure struct {
	Error     string    `json:"error"`
	Directive string    `json:"directive"`
	At        time.Time `json:"at"`
}

// DeadLetter describes a message between actors that could not be delivered, without its payload.
type DeadLetter struct {
	Path  string    `json:"path"`
	Type  string    `json:"type"`
	Cause string    `json:"cause"`
	At    time.Time `json:"at"`
}

// Supervision reports the tree without waiting for any actor.
func (h *Hub) Supervision() TreeReport {
	snapshot := h.sources.Tree()
	report := TreeReport{
		Node:              h.config.Node,
		Tree:              actorReport(snapshot.Root),
		DeadLetters:       snapshot.DeadLetters,
		Abandoned:         snapshot.Abandoned,
		RecentDeadLetters: []DeadLetter{},
	}
	for _, letter := range slices.Backward(snapshot.Letters) {
		letter.At = letter.At.UTC()
		report.RecentDeadLetters = append(report.RecentDeadLetters, DeadLetter(letter))
	}
	return report
}

func actorReport(status supervision.Status) ActorReport {
	report := ActorReport{
		Path:     status.Path,
		Strategy: status.Strategy,
		State:    status.State,
		Restarts: status.Restarts,
		Mailbox:  status.Mailbox,
		Dynamic:  status.Dynamic,
	}
	if status.LastFailure != "" {
		report.LastFailure = &Failure{
			Error:     status.LastFailure,
			Directive: status.LastDirective.String(),
			At:        status.LastFailureAt.UTC(),
		}
	}
	for _, child := range status.Children {
		report.Children = append(report.Children, actorReport(child))
	}
	return report
}
