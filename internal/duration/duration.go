// Package duration writes durations as people do.
package duration

import (
	"errors"
	"strings"
	"time"
)

// Text is a duration that is written as "90s" or "1h30m", and kept to the microsecond.
type Text time.Duration

func (d Text) String() string {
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
func (d Text) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Text) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return errors.New(`must be a duration such as "90s", "1h30m" or, for a week, "168h"`)
	}
	*d = Text(parsed.Truncate(time.Microsecond))
	return nil
}
