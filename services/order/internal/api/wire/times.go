package wire

import (
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Instant is a time as a request gives it: RFC 3339 with a zone, in MySQL's range.
type Instant time.Time

// MarshalText implements encoding.TextMarshaler.
func (i Instant) MarshalText() ([]byte, error) { return time.Time(i).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler. As in YAML, a space may stand for the T.
func (i *Instant) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(string(text)), " ", "T", 1))
	if parsed = parsed.UTC(); err != nil || parsed.Year() < 1970 || parsed.Year() > 9999 {
		return errors.New(`must be an RFC 3339 time with a zone, from 1970 to 9999, such as "2030-03-01T10:00:00+08:00"`)
	}
	*i = Instant(parsed.Truncate(time.Microsecond))
	return nil
}

// End is when a sale ends. It is the one member that may be null, for never.
type End struct {
	given bool
	at    *Instant
}

// MarshalJSON implements json.Marshaler.
func (e End) MarshalJSON() ([]byte, error) { return json.Marshal(e.at) }

// UnmarshalNull implements web.Nullable.
func (e *End) UnmarshalNull() { e.given = true }

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *End) UnmarshalText(text []byte) error {
	e.given, e.at = true, new(Instant)
	return e.at.UnmarshalText(text)
}
