package message

import (
	"slices"
	"strings"
)

// Fault is one thing wrong with a request. Message never quotes an address or any content.
type Fault struct {
	// Field is a path such as "to[1]" or "attachments[0].filename".
	Field   string
	Message string
}

// These name what no field of a request does.
const (
	// FieldWhole is a message that is not even an object.
	FieldWhole = "(message)"
	// FieldSize is a message's content, when it is too large in sum.
	FieldSize = "(size)"
)

// Faults lists all that is wrong with a request. Test it with len, as a nil Faults is not a nil error.
type Faults []Fault

func (f Faults) Error() string {
	parts := make([]string, len(f))
	for i, fault := range f {
		parts[i] = fault.Field + ": " + fault.Message
	}
	return strings.Join(parts, "; ")
}

// Add appends a fault.
func (f *Faults) Add(field, message string) { *f = append(*f, Fault{Field: field, Message: message}) }

// Has reports whether a field, or any part of it, is at fault.
func (f Faults) Has(field string) bool {
	return slices.ContainsFunc(f, func(fault Fault) bool {
		rest, ok := strings.CutPrefix(fault.Field, field)
		return ok && (rest == "" || rest[0] == '[' || rest[0] == '.')
	})
}
