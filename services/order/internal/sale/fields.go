package sale

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxIDBytes bounds buyer ids, idempotency keys, payment ids and SKUs.
const MaxIDBytes = 255

// Optional is a field of a request that may be left out. It may not be null,
// which could mean either "the default" or "none".
type Optional[T any] struct {
	Value T
	Given bool
}

// Or is the value if it was given, else fallback.
func (o Optional[T]) Or(fallback T) T {
	if o.Given {
		return o.Value
	}
	return fallback
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (o *Optional[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if _, nullable := any(&o.Value).(**Instant); !nullable && decoder.PeekKind() == 'n' {
		return errors.New("must not be null")
	}
	o.Given = true
	return json.UnmarshalDecode(decoder, &o.Value)
}

// MarshalJSONTo implements json.MarshalerTo.
func (o Optional[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return json.MarshalEncode(encoder, o.Value)
}

// Duration is written as text such as "90s" or "1h30m", and kept to the microsecond.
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
		return errors.New(`must be an RFC 3339 time with a zone, from 1970 to 9999, such as "2030-03-01T10:00:00+08:00"`)
	}
	*i = Instant(parsed.Truncate(time.Microsecond))
	return nil
}

// CheckID refuses an opaque id that is empty or too long.
func CheckID(field, id string) error {
	if id == "" || len(id) > MaxIDBytes {
		return Invalid(field, "must be 1 to %d bytes", MaxIDBytes)
	}
	return nil
}

func checkRange[T ~int64](field string, value, low, high T) error {
	if value < low || value > high {
		return Invalid(field, "must be %v to %v", low, high)
	}
	return nil
}

func checkGiven[T any](field string, value Optional[T]) error {
	if !value.Given {
		return Invalid(field, "is required")
	}
	return nil
}

// FieldName turns /items/0/price into items[0].price.
func FieldName(pointer jsontext.Pointer) string {
	name := ""
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			name += "[" + token + "]"
		} else {
			name += "." + token
		}
	}
	return strings.TrimPrefix(name, ".")
}
