package message

import (
	"errors"
	"fmt"
	"iter"
	"mime"
	"strings"
)

const (
	maxNameBytes = 256
	// maxAddressBytes leaves room for a name of encoded words. It bounds the work of parsing.
	maxAddressBytes = 2048
)

var errAngles = errors.New("must be written as user@example.com or Name <user@example.com>")

// ParseAddress reads one address, as user@example.com or Name <user@example.com>. It is more
// lenient than RFC 5322 about the name, which needs no quotes, and stricter about the mailbox.
// The error quotes nothing from s.
func ParseAddress(s string) (Address, error) {
	s = trimBlanks(s)
	if err := checkLine(s, maxAddressBytes); err != nil {
		return Address{}, err
	}
	if !strings.HasSuffix(s, ">") {
		mailbox, err := parseMailbox(s)
		return Address{Mailbox: mailbox}, err
	}
	open := indexUnquoted(s, "<")
	if open < 0 {
		return Address{}, errAngles
	}
	written := trimBlanks(s[open+1 : len(s)-1])
	mailbox, err := parseMailbox(written)
	if err != nil {
		return Address{}, err
	}
	name, err := parseName(trimBlanks(s[:open]), written)
	if err != nil {
		return Address{}, err
	}
	return Address{Name: name, Mailbox: mailbox}, nil
}

func parseName(name, mailbox string) (string, error) {
	if inner, ok := unquote(name); ok {
		name = inner
	} else if strings.Contains(name, "@") && strings.ContainsAny(name, ".>") && !strings.EqualFold(name, mailbox) {
		// Taking this for a name would silently drop a recipient.
		return "", errors.New("seems to hold two addresses: separate recipients with a comma, and put a name that has an @ in double quotes")
	} else if decoded, err := new(mime.WordDecoder).DecodeHeader(name); err == nil {
		name = decoded
	}
	name = trimBlanks(name)
	if err := checkLine(name, maxNameBytes); err != nil {
		return "", fmt.Errorf("the name %w", err)
	}
	return name, nil
}

// String gives the address as people write it. ParseAddress reads it back unchanged.
func (a Address) String() string {
	switch {
	case a.Name == "":
		return a.Mailbox
	case strings.ContainsAny(a.Name, `()<>[]:;@\,"`) || strings.Contains(a.Name, "=?"):
		return Quote(a.Name) + " <" + a.Mailbox + ">"
	default:
		return a.Name + " <" + a.Mailbox + ">"
	}
}

// entries yields each address of a field, unparsed, with the index that its sender would know it
// by: that of its item, or its place in the only item.
func entries(items []string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for index, rest := range items {
			for rest != "" {
				entry := rest
				if end := indexUnquoted(rest, ",;"); end >= 0 {
					entry, rest = rest[:end], rest[end+1:]
				} else {
					rest = ""
				}
				if trimBlanks(entry) == "" {
					continue
				}
				if !yield(index, entry) {
					return
				}
				if len(items) == 1 {
					index++
				}
			}
		}
	}
}

// indexUnquoted finds the first of some ASCII characters outside double quotes, or returns -1.
func indexUnquoted(s, chars string) int {
	quoted := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && strings.IndexByte(chars, c) >= 0:
			return i
		}
	}
	return -1
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Quote writes text as a quoted string of RFC 5322.
func Quote(s string) string { return `"` + escaper.Replace(s) + `"` }

// unquote returns the text of s, and whether s is exactly one quoted string.
func unquote(s string) (string, bool) {
	if !strings.HasPrefix(s, `"`) {
		return "", false
	}
	var text strings.Builder
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return text.String(), i == len(s)-1
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		text.WriteByte(s[i])
	}
	return "", false
}
