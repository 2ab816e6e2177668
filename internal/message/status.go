package message

import "time"

// Status says where a message stands. The set is closed.
type Status string

// The eight statuses.
const (
	Scheduled Status = "scheduled"
	Queued    Status = "queued"
	Sending   Status = "sending"
	Retrying  Status = "retrying"
	Sent      Status = "sent"
	Partial   Status = "partial"
	Failed    Status = "failed"
	Canceled  Status = "canceled"
)

// Statuses lists every status.
var Statuses = [...]Status{Scheduled, Queued, Sending, Retrying, Sent, Partial, Failed, Canceled}

// Waiting reports whether a message lies in the store until its DueAt.
func (s Status) Waiting() bool { return s == Scheduled || s == Queued || s == Retrying }

// Final reports whether nothing more happens unless someone retries the message by hand.
func (s Status) Final() bool { return s == Sent || s == Partial || s == Failed || s == Canceled }

// Reason says why a message is failed or partial.
type Reason string

// The reasons.
const (
	ReasonRejected  Reason = "rejected"
	ReasonExpired   Reason = "expired"
	ReasonUncertain Reason = "uncertain"
	ReasonInternal  Reason = "internal"
)

// Reasons lists every reason.
var Reasons = [...]Reason{ReasonRejected, ReasonExpired, ReasonUncertain, ReasonInternal}

// RecipientStatus says where one recipient stands.
type RecipientStatus string

// The statuses of a recipient.
const (
	RecipientPending  RecipientStatus = "pending"
	RecipientSent     RecipientStatus = "sent"
	RecipientFailed   RecipientStatus = "failed"
	RecipientCanceled RecipientStatus = "canceled"
)

// Recipient is one distinct mailbox of To, Cc and Bcc, with the relay's last word about it.
type Recipient struct {
	Address string
	Status  RecipientStatus
	Code    int
	Reply   string
	Relay   string
	SentAt  time.Time
}

// Progress is the part of a message that changes. Its times are in UTC and whole milliseconds.
type Progress struct {
	Status Status
	Reason Reason
	// Attempts counts the times that a relay judged the message, or may have.
	Attempts int
	// Uncertain and Crashes count the attempts that got no answer and the panics that the message
	// caused, since it was accepted or last retried by hand.
	Uncertain, Crashes int
	// DueAt is when the next attempt may start. It is zero once the status is final.
	DueAt time.Time
	// AgeFrom is when the message was first due, or last retried by hand.
	AgeFrom time.Time
	// FinishedAt is zero until the status is final.
	FinishedAt time.Time
	Recipients []Recipient
	History    []Entry
}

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
