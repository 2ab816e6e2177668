package message

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errEncoding = errors.New("must be valid UTF-8")

// checkLine refuses text that is unfit for a header or a command.
func checkLine(s string, maxBytes int) error {
	if len(s) > maxBytes {
		return tooLong(maxBytes)
	}
	if !utf8.ValidString(s) {
		return errEncoding
	}
	for _, r := range s {
		switch {
		case r == '\r' || r == '\n' || r == '\u2028' || r == '\u2029':
			return errors.New("must not contain a line break")
		case r != '\t' && unicode.IsControl(r):
			return fmt.Errorf("must not contain the control character %U", r)
		}
	}
	return nil
}

func tooLong(maxBytes int) error { return fmt.Errorf("must be at most %d bytes", maxBytes) }

// trimBlanks removes the spaces around s. It leaves line breaks, for checkLine to refuse.
func trimBlanks(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) })
}

func notVisibleASCII(r rune) bool { return r <= ' ' || r > '~' }
