package notification

import "time"

// This file keeps a job for a relay whose test is due, while a later relay has the mail. That relay's
// notifiers would otherwise take each job before the tester has woken or dialled, and mail would never return.

// keepFor is the longest that a job waits for a tester.
const keepFor = 2 * time.Second

// keepAsTest keeps a new job for the first relay that wants it. That relay's tester has been woken.
func (o *Outbox) keepAsTest(j *Job, p *path) {
	if p.holding != nil || j.hasBroken {
		return
	}
	for _, r := range p.open {
		if !r.wantsMail || r.kept != nil || j.keptFor == r || !p.open.testsWithMail(r) {
			continue
		}
		// No other job is kept until the tester has asked again, so one that is stuck delays only this one.
		r.kept, j.keptFor, r.wantsMail = j, r, false
		r.keeping = time.AfterFunc(keepFor, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			if r.kept == j {
				o.stopKeeping(r)
			}
		})
		return
	}
}

// stopKeeping leaves a relay's kept job, if it still waits, to whichever relay has its mail.
func (o *Outbox) stopKeeping(r *relayState) {
	j := r.kept
	if j == nil {
		return
	}
	r.kept = nil
	r.keeping.Stop()
	if j.state == waiting {
		o.wakeFor(j)
	}
}

func (j *Job) isKept() bool { return j.keptFor != nil && j.keptFor.kept == j }
