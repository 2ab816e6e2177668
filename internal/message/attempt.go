package message

import (
	"slices"
	"strconv"
	"time"
)

// Verdict is what one SMTP transaction meant for one recipient.
type Verdict uint8

// The verdicts.
const (
	// Untried: the relay did not judge the recipient and has no copy. It costs no attempt.
	Untried Verdict = iota
	// Accepted: the relay answered 250 to the end of the data.
	Accepted
	// Refused: a permanent refusal.
	Refused
	// Deferred: a temporary refusal.
	Deferred
	// Unanswered: the end of the data may have reached the relay, and no answer came.
	Unanswered
)

// Result is a verdict with the reply behind it. Code is 0 when Reply is our own explanation.
type Result struct {
	Address string
	Verdict Verdict
	Code    int
	Reply   string
}

// Answer is what came of one SMTP transaction.
type Answer struct {
	Relay   string
	At      time.Time
	Results []Result
}

// Judged reports whether the relay answered for any recipient, or may have.
func (a Answer) Judged() bool {
	return slices.ContainsFunc(a.Results, func(r Result) bool { return r.Verdict != Untried })
}

// Attempt is the transactions made under one claim. There are several when a relay limits the
// recipients of each, or when one relay takes over from another.
type Attempt []Answer

// Has reports whether any recipient got the verdict.
func (a Attempt) Has(verdict Verdict) bool { return a.first(verdict) != nil }

// Untried returns the message's pending recipients that no relay has judged in this attempt.
func (a Attempt) Untried(m *Message) []string {
	pending := m.Pending()
	for _, answer := range a {
		for _, result := range answer.Results {
			if result.Verdict != Untried {
				pending = slices.DeleteFunc(pending, func(address string) bool { return address == result.Address })
			}
		}
	}
	return pending
}

func (a Attempt) first(verdict Verdict) *Result {
	for _, answer := range a {
		if i := slices.IndexFunc(answer.Results, func(r Result) bool { return r.Verdict == verdict }); i >= 0 {
			return &answer.Results[i]
		}
	}
	return nil
}

// Detail is the reply with its code.
func (r Result) Detail() string {
	if r.Code == 0 {
		return r.Reply
	}
	return strconv.Itoa(r.Code) + " " + r.Reply
}
