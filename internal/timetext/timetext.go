// Package timetext reads and writes durations and times as people do.
package timetext

import (
	"errors"
	"strings"
	"time"
)

// Duration is a duration that is written as "90s" or "1h30m", and kept to the microsecond.
type Duration time.Duration

func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return errors.New(`must be a duration such as "90s", "1h30m" or, for a week, "168h"`)
	}
	*d = Duration(parsed.Truncate(time.Microsecond))
	return nil
}

// Instant is a time as a request gives it: RFC 3339 with a zone, in MySQL's range.
type Instant time.Time

// MarshalText implements encoding.TextMarshaler.
func (i Instant) MarshalText() ([]byte, error) { return time.Time(i).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler. As in YAML, a space may stand for the T.
func (i *Instant) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(string(text)), " ", "T", 1))
	if parsed = parsed.UTC(); err != nil || parsed.Year() < 1970 || parsed.Year() > 9999 {
		return errors.New(
			`must be an RFC 3339 time with a zone, from 1970 to 9999, such as "2030-03-01T10:00:00+08:00"`)
	}
	*i = Instant(parsed.Truncate(time.Microsecond))
	return nil
}
