package message

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

// timePattern matches RFC 3339 and the near forms that databases and date libraries print.
// Its groups are the date, the minute, the second, and the zone: as a word, or as hours and minutes.
var timePattern = regexp.MustCompile(
	`(?i)^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d{1,9})?)? ?(?:(Z|UTC|GMT)|([+-]\d\d)(?::?(\d\d))?)?)?$`)

// ParseTime reads a moment, and returns it in UTC and whole milliseconds. It guesses neither a zone
// nor the order of day and month. An empty string gives the zero time.
func ParseTime(s string) (time.Time, error) {
	const example = "2027-01-05T09:00:00Z or 2027-01-05T09:00:00-05:00"
	if s = strings.TrimSpace(s); s == "" {
		return time.Time{}, nil
	}
	parts := timePattern.FindStringSubmatch(s)
	if parts == nil {
		return time.Time{}, errors.New("must be a date (year-month-day), a time and a zone, like " + example)
	}
	date, minute, second, word, offsetHours, offsetMinutes := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]
	if minute == "" {
		return time.Time{}, errors.New("lacks the time of day and the zone: write it like " + example)
	}
	if word == "" && offsetHours == "" {
		return time.Time{}, errors.New("lacks a time zone: write it like " + example)
	}
	t, err := time.Parse(time.RFC3339, date+"T"+minute+cmp.Or(second, ":00")+cmp.Or(offsetHours, "+00")+":"+cmp.Or(offsetMinutes, "00"))
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return time.Time{}, errors.New("names a date or time that does not exist")
	}
	return storable(t), nil
}
