package relays_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jhillyerd/enmime/v2"

	"github.com/mensajero/mensajero/internal/mail/relaytest"
	"github.com/mensajero/mensajero/test/harness"
)

const (
	subject  = "Tu envío llegó a Logroño, y la factura va en el adjunto de este correo 📦"
	sender   = `Shop, "The"`
	filename = "Größe 報告.pdf"
)

var (
	page = `<img src="cid:logo">` + strings.Repeat("<b>é</b>", 700)
	pdf  = bytes.Repeat([]byte("%PDF\x00\xff\r.\n"), 20_000)
)

// rich is a message with a bit of everything that goes wrong in mail.
func rich() harness.Object {
	return harness.Object{
		"from": `"Shop, \"The\"" <shop@example.com>`, "to": "Ana Muñoz <" + ana + ">", "cc": []string{bo, ana}, "bcc": cy,
		"subject": subject, "text": "a\n.\n.b\n.", "html": page,
		"headers": harness.Object{"List-Unsubscribe": "<https://example.com/u/1>"},
		"attachments": []harness.Object{
			{"filename": filename, "content": pdf},
			{"filename": "logo.png", "content": []byte("\x89PNG"), "content_id": "logo"},
		},
	}
}

func expectRich(t *testing.T, data []byte) {
	t.Helper()
	got, err := enmime.ReadEnvelope(bytes.NewReader(data))
	if err != nil || len(got.Errors) > 0 || len(got.Attachments) != 1 || len(got.Inlines) != 1 {
		t.Fatalf("cannot read the mail back (%v): %+v", err, got)
	}
	from, _ := got.AddressList("From")
	to, _ := got.AddressList("To")
	for what, pair := range map[string][2]string{
		"subject":   {got.GetHeader("Subject"), subject},
		"sender":    {from[0].Name, sender},
		"recipient": {to[0].Name, "Ana Muñoz"},
		"header":    {got.GetHeader("List-Unsubscribe"), "<https://example.com/u/1>"},
		"text":      {got.Text, "a\r\n.\r\n.b\r\n."},
		"HTML":      {got.HTML, page},
		"file name": {got.Attachments[0].FileName, filename},
		"file":      {string(got.Attachments[0].Content), string(pdf)},
		"image":     {got.Inlines[0].ContentID + " in " + got.Inlines[0].Parent.ContentType, "logo in multipart/related"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("the %s is %.100q, want %.100q", what, pair[0], pair[1])
		}
	}
}

func TestRawIsWhatTheRelayGot(t *testing.T) {
	harness.EachStore(t, func(t *testing.T, store harness.Store) {
		// The retry renders what the store kept.
		relay := relaytest.Start(t, relaytest.Options{Script: relaytest.Refuse(cy, "450 later").Times(1)})
		server := serve(t, relay.URL(), store.Flags()...)
		m := final(t, server, server.Send(t, rich()).ID, "sent: sent/250 sent/250 sent/250")
		raw := server.Get(t, "/v1/messages/"+m.ID+"/raw").Want(t, http.StatusOK)
		mentions(t, raw.Header.Get("Content-Type"), "message/rfc822")
		expectRich(t, raw.Body)
		if bytes.Contains(raw.Body, []byte(cy)) {
			t.Error("the mail names its blind recipient")
		}

		var envelope []string
		for _, mail := range relay.Mail() {
			envelope = append(envelope, mail.To...)
			if !bytes.Equal(mail.Data, raw.Body) {
				t.Errorf("the copy for %v differs from /raw", mail.To)
			}
		}
		if !slices.Equal(envelope, []string{ana, bo, cy}) {
			t.Errorf("the envelopes name %v", envelope)
		}
	})
}
