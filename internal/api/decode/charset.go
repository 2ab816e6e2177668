package decode

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// marks lists the byte order marks. UTF-32's come before UTF-16's, as one begins like the other.
var marks = []struct {
	bytes    string
	encoding encoding.Encoding
}{
	{"\xEF\xBB\xBF", unicode.UTF8},
	{"\xFF\xFE\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xFE\xFF", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xFF\xFE", utf16LE},
	{"\xFE\xFF", utf16BE},
}

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

// ToUTF8 converts a body from the encoding that its first bytes show, or else its Content-Type
// declares, to at most limit bytes. A body with neither is returned as it is, for the parser to check.
func ToUTF8(body []byte, contentType string, limit int) ([]byte, error) {
	enc, body := detect(body)
	if enc == nil {
		var err error
		if enc, err = declared(contentType); err != nil {
			return nil, err
		}
	}
	if enc == unicode.UTF8 {
		return body, nil
	}
	text, err := io.ReadAll(io.LimitReader(enc.NewDecoder().Reader(bytes.NewReader(body)), int64(limit)+1))
	if err != nil {
		return nil, &Unreadable{Cause: "the body is not in the encoding that it declares"}
	}
	if len(text) > limit {
		return nil, &Unreadable{Cause: fmt.Sprintf("the body is more than %d bytes as UTF-8", limit), TooLarge: true}
	}
	// Decoders put U+FFFD in place of what they cannot read. One that the sender wrote converts back.
	if at := bytes.IndexRune(text, utf8.RuneError); at >= 0 {
		if back, err := enc.NewEncoder().Bytes(text); err != nil || !bytes.Equal(back, body) {
			return nil, unreadableAt(text, at, fmt.Sprintf("the bytes here are not valid %v", enc))
		}
	}
	return text, nil
}

// detect returns the encoding that a body's first bytes show, if any, and the body without its mark.
func detect(body []byte) (encoding.Encoding, []byte) {
	for _, mark := range marks {
		if rest, ok := bytes.CutPrefix(body, []byte(mark.bytes)); ok {
			return mark.encoding, rest
		}
	}
	// JSON begins with an ASCII character, so a zero beside it can only be UTF-16.
	switch {
	case len(body) >= 2 && body[0] == 0:
		return utf16BE, body
	case len(body) >= 2 && body[1] == 0:
		return utf16LE, body
	}
	return nil, body
}

func declared(contentType string) (encoding.Encoding, error) {
	if !strings.Contains(contentType, ";") {
		return unicode.UTF8, nil
	}
	_, params, _ := mime.ParseMediaType(contentType) // One that does not parse declares nothing.
	name := strings.ToLower(params["charset"])
	// The web reads ASCII as Windows-1252, which would garble the UTF-8 that clients so label.
	if name == "" || name == "ascii" || name == "us-ascii" {
		return unicode.UTF8, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		enc, err = htmlindex.Get(strings.ReplaceAll(name, "-", "")) // latin-1, cp-1252
	}
	if err != nil {
		return nil, &Unreadable{Cause: fmt.Sprintf("the charset %.*q in Content-Type is not known: send UTF-8", maxQuotedChars, name)}
	}
	return enc, nil
}
