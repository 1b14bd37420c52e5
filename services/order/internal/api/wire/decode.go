package wire

import (
	"bytes"
	"encoding"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Strictly refuses unknown members, and null, which could mean "the default" or "none".
var Strictly = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into any) error {
		if _, nullable := into.(*End); !nullable && decoder.PeekKind() == 'n' {
			return errors.New("must not be null")
		}
		return errors.ErrUnsupported // which leaves the value to the library
	})))

// Decode reads a JSON object; an empty body is {}. Unlike encoding/json, this
// library refuses names in the wrong case, repeated names and bad UTF-8.
func Decode(body []byte, into any, options ...json.Options) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return nil
	}
	if body[0] != '{' {
		return invalidAt("", "must be a JSON object")
	}
	err := json.Unmarshal(body, into, options...)
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return invalidAt(bad.JSONPointer, "is not valid JSON at byte %d: %v", bad.ByteOffset, bad.Err)
	}
	switch bad, ok := errors.AsType[*json.SemanticError](err); {
	case !ok:
		return err
	case errors.Is(bad.Err, json.ErrUnknownName):
		return invalidAt(bad.JSONPointer, "is not a field of this request")
	case errors.Is(bad.Err, strconv.ErrRange):
		return invalidAt(bad.JSONPointer, "is out of range")
	case bad.Err != nil && strings.HasPrefix(bad.Err.Error(), "must "): // one of our own types said so
		return invalidAt(bad.JSONPointer, "%v", bad.Err)
	default:
		return invalidAt(bad.JSONPointer, "must be %s", typeName(bad.GoType))
	}
}

func invalidAt(pointer jsontext.Pointer, format string, args ...any) error {
	refusal := sale.Invalid(FieldName(pointer), format, args...)
	if refusal.Field == "" {
		refusal.Detail = "The body" + refusal.Detail
	}
	return refusal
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

func typeName(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "a string"
	case t.Kind() == reflect.Int64:
		return "a whole number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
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

// End is when a sale ends. It is the one member that may be null, for never.
type End struct {
	given bool
	at    *Instant
}

// MarshalJSON implements json.Marshaler.
func (e End) MarshalJSON() ([]byte, error) { return json.Marshal(e.at) }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (e *End) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	e.given = true
	return json.UnmarshalDecode(decoder, &e.at, json.WithUnmarshalers(nil))
}
