package actors

import (
	"time"

	"github.com/mensajero/mensajero/internal/fsm"
	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/supervision"
)

// pollInterval is how late a scheduled or retrying message may be claimed.
const pollInterval = 250 * time.Millisecond

type schedulerMail uint8

const (
	// nudge says that there is a backlog and room for some of it.
	nudge schedulerMail = iota
	// poll looks for messages that came due, or that another node left.
	poll
)

// scheduler claims due messages, as far as credits allow, and spawns a processor for each.
type scheduler struct {
	node *Node
	// most bounds the next claim.
	most int
}

// nextMost keeps claims quick, since one that outlasts its lease arrives useless. Only such a one
// takes them below pollClaim: a store may be slow whatever it is asked, and smaller would just be slower.
func nextMost(most, claimed int, took, lease time.Duration) int {
	switch half := min(most, claimed) / 2; {
	case took > usable(lease):
		return max(half, 1)
	case took > lease/4:
		return max(half, pollClaim)
	}
	return min(most+1+most/4, maxClaim)
}

func (s *scheduler) Start(ctx *supervision.Context[schedulerMail]) error {
	ctx.After(0, poll)
	return nil
}

func (s *scheduler) Receive(ctx *supervision.Context[schedulerMail], mail schedulerMail) error {
	if mail == poll {
		defer ctx.After(pollInterval, poll)
	}
	if !s.node.health.current().Up {
		return nil
	}
	for _, priority := range message.Priorities {
		if allowed, ok := s.node.credits.allow(priority, mail == poll); ok {
			if err := s.claim(allowed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scheduler) claim(allowed allowance) error {
	n := s.node
	allowed.count = min(allowed.count, s.most)
	var count, bytes int
	defer func() { n.credits.claimed(allowed, count, bytes) }()

	ctx, cancel := n.writing()
	defer cancel()
	asked := time.Now()
	records, err := n.cfg.Store.Claim(ctx, store.ClaimRequest{
		Priority: allowed.priority, Now: asked, Token: store.NewToken(), Lease: n.cfg.Lease,
		Limit: allowed.count, MaxBytes: allowed.bytes,
	})
	if err != nil {
		return err
	}

	s.most = nextMost(s.most, len(records), time.Since(asked), n.cfg.Lease)

	var unplaced store.Batch
	for _, record := range records {
		p := &processor{
			credit: n.credits.charge(allowed.priority, record.Size),
			claim:  newClaim(record.Version(), asked, n.cfg.Lease),
		}
		if n.spawn(record.ID, p, fsm.Resume{Message: &record.Message}) != nil {
			n.credits.release(p.credit)
			record.Release(record.DueAt)
			unplaced.Updates = append(unplaced.Updates, store.Update{Version: record.Version(), Next: store.NewToken(), Progress: record.Progress})
			continue
		}
		count++
		bytes += record.Size
	}
	if len(unplaced.Updates) > 0 {
		_, err = n.cfg.Store.Commit(ctx, unplaced)
	}
	return err
}
