package monitor

import (
	"context"
	"fmt"
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/supervision"
)

// Report is what one monitor says about this node.
type Report struct {
	Node    string `json:"node"`
	Monitor string `json:"monitor"`
	// Processed and Failed count the successes and failures since the node started.
	Processed int64 `json:"processed"`
	Failed    int64 `json:"failed"`
	Mailbox   int   `json:"mailbox"`
	Recent
	// Processors counts the live processors by state. Only the transactions monitor has it.
	Processors map[string]int64 `json:"processors,omitempty"`
}

// Recent is the part of a Report that a monitor remembers.
type Recent struct {
	// Rate is the messages handled a second, and Latency how long they took, over the last ten
	// seconds. Latency is nil if there were none.
	Rate    float64  `json:"rate"`
	Latency *Latency `json:"latency_seconds"`
	// Errors are distinct, latest first.
	Errors []RecentError `json:"recent_errors"`
}

// Latency is in seconds. A quantile is at most 5% too high.
type Latency struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// RecentError is a failure, when it last happened, and how often it has while it was remembered.
type RecentError struct {
	Error string    `json:"error"`
	At    time.Time `json:"at"`
	Count int       `json:"count"`
}

// Report asks a stage's monitor.
func (h *Hub) Report(ctx context.Context, s Stage) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	recent, err := supervision.Ask(ctx, h.bus, func(reply supervision.Reply[Recent]) busMessage {
		return question{Reply: reply, stage: s}
	})
	if err != nil {
		return Report{}, fmt.Errorf("ask the %s monitor: %w", s, err)
	}
	report := Report{
		Node:      h.config.Node,
		Monitor:   s.String(),
		Processed: h.stages[s].processed.Load(),
		Failed:    h.stages[s].failed.Load(),
		Mailbox:   h.sources.Mailbox(s),
		Recent:    recent,
	}
	if s == Transactions {
		report.Processors = map[string]int64{}
		for _, state := range fsm.States {
			report.Processors[state.String()] = h.processors[state].Load()
		}
	}
	return report, nil
}
