package message

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	maxHeaderNameBytes  = 76
	maxHeaderValueBytes = 8192
	// maxLineBytes is the longest line that SMTP carries (RFC 5321, section 4.5.3.1.6).
	maxLineBytes = 998
)

// headerFields names the field to use in place of a header.
var headerFields = map[string]string{
	"from": "from", "sender": "from", "to": "to", "cc": "cc", "bcc": "bcc", "reply-to": "reply_to", "subject": "subject",
}

// reservedHeaders belong to the renderer or to the relays. So do Resent-* and most of Content-*.
var reservedHeaders = []string{"date", "message-id", "mime-version", "return-path", "received", "dkim-signature"}

func (v *validation) headers(headers []Header) []Header {
	var checked []Header
	for _, h := range bounded(v, "headers", headers) {
		h.Value = trimBlanks(h.Value)
		err := checkHeaderName(h.Name)
		if err == nil {
			err = checkHeaderValue(h)
		}
		if err == nil && slices.ContainsFunc(checked, func(other Header) bool { return strings.EqualFold(other.Name, h.Name) }) {
			err = errors.New("is given twice")
		}
		if err != nil {
			v.faults.Add(fmt.Sprintf("headers.%.*s", maxHeaderNameBytes, h.Name), err.Error())
		}
		checked = append(checked, h)
	}
	return checked
}

func checkHeaderName(name string) error {
	if name == "" || len(name) > maxHeaderNameBytes || strings.Contains(name, ":") || strings.ContainsFunc(name, notVisibleASCII) {
		return fmt.Errorf("a header's name must be 1 to %d ASCII characters, with no space, colon or line break", maxHeaderNameBytes)
	}
	name = strings.ToLower(name)
	if field, ok := headerFields[name]; ok {
		return fmt.Errorf("cannot be set as a header: use the %s field", field)
	}
	if slices.Contains(reservedHeaders, name) || strings.HasPrefix(name, "resent-") ||
		strings.HasPrefix(name, "content-") && name != "content-language" {
		return errors.New("is reserved for Mensajero and the relays to set")
	}
	return nil
}

// bracketedNonASCII finds a URL or id that encoding would hide from the programs that read it.
var bracketedNonASCII = regexp.MustCompile(`<[^<>\s]*[^[:ascii:]][^<>\s]*>`)

// checkHeaderValue makes sure that the header can be folded: a line may break only before a space,
// and must hold more than blanks.
func checkHeaderValue(h Header) error {
	if err := checkLine(h.Value, maxHeaderValueBytes); err != nil {
		return err
	}
	if bracketedNonASCII.MatchString(h.Value) {
		return errors.New("must have only ASCII between < and >: percent-encode a URL, and write a domain in punycode")
	}
	room := maxLineBytes - len(h.Name) - len(": ")
	run := 0
	for i := range len(h.Value) {
		if h.Value[i] == ' ' && h.Value[i-1] != ' ' && h.Value[i-1] != '\t' {
			run = 0
		}
		if run++; run > room {
			return fmt.Errorf("must have a space at least every %d bytes, so that it fits in lines of %d", room, maxLineBytes)
		}
	}
	return nil
}
