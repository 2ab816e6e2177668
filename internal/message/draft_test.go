package message

import (
	"strings"
	"testing"
)

func TestFingerprintIgnoresSpelling(t *testing.T) {
	plain := Draft{
		From: "Shop <shop@example.com>", To: []string{"a@example.org", "b@example.org"}, Subject: "Hi", Text: "Thanks!",
		Headers: []Header{{"X-A", "1"}, {"X-B", "2"}}, Tags: []Tag{{"a", "1"}, {"b", "2"}}, ScheduledAt: "2027-01-05T14:00:00Z",
		Attachments: []Attachment{{Filename: "a.png", ContentID: "logo", Data: []byte("png")}},
	}
	odd := Draft{
		From: ` "Shop" <shop@EXAMPLE.com>`, To: []string{"a@example.org; b@example.org,"}, Cc: []string{""}, Subject: "Hi ", Text: "Thanks!",
		Headers: []Header{{"x-b", "2"}, {"X-A", " 1"}}, Tags: []Tag{{"b", "2 "}, {"a", "1"}}, ScheduledAt: "2027-01-05 09:00-05:00",
		Attachments: []Attachment{{Filename: "a.png", ContentID: "<logo>", Data: []byte("png")}}, Priority: "normal",
	}
	// Fingerprints are stored: with another recipe, a retry across an upgrade would get a 409.
	const want = "12f69d1e7b99244838a7da4f6c71452ba6fb4e8f6e9a92c98173d663c120a587"
	if a, b := plain.Fingerprint(), odd.Fingerprint(); a != want || b != want {
		t.Errorf("got %s and %s, want %s", a, b, want)
	}
}

func TestFingerprintTellsMessagesApart(t *testing.T) {
	long := strings.Repeat("a", 10_000)
	address := []string{"a@example.org"}
	seen := map[string]int{}
	for i, d := range []Draft{
		{}, {From: address[0]}, {To: address}, {Cc: address}, {Bcc: address}, {ReplyTo: address}, {To: []string{"A <a@example.org>"}},
		{Subject: "ab"}, {Subject: "a", Text: "b"}, {Text: "ab"}, {HTML: "ab"}, {Text: "b" + long}, {Text: long + "b"}, {Text: long + "a"},
		{ScheduledAt: "2027-01-05T14:00:00Z"}, {ExpiresAt: "2027-01-05T14:00:00Z"}, {Priority: "low"},
		{Headers: []Header{{"a", "b"}}}, {Tags: []Tag{{"a", "b"}}}, {Tags: []Tag{{"ab", ""}}},
		{Attachments: []Attachment{{Filename: "a"}}}, {Attachments: []Attachment{{ContentType: "a"}}},
		{Attachments: []Attachment{{ContentID: "a"}}}, {Attachments: []Attachment{{Data: []byte("a")}}}, {Attachments: []Attachment{{Data: []byte("b")}}},
	} {
		if other, ok := seen[d.Fingerprint()]; ok {
			t.Errorf("drafts %d and %d have the same fingerprint", other, i)
		}
		seen[d.Fingerprint()] = i
	}
}
