package web

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ReadBody reads a body of at most limit bytes.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, &Problem{Status: http.StatusRequestEntityTooLarge, Code: "too_large",
			Detail: fmt.Sprintf("The body must be at most %d KiB.", limit>>10)}
	} else if err != nil {
		return nil, Invalid("", "did not arrive whole")
	}
	return body, nil
}

// OrNull is a member for which null has a meaning of its own.
type OrNull[T any] struct {
	Given bool
	Value *T // nil for null
}

// MarshalJSON implements json.Marshaler.
func (n OrNull[T]) MarshalJSON() ([]byte, error) { return json.Marshal(n.Value) }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (n *OrNull[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	n.Given = true
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, &n.Value)
}

// Strictly refuses unknown members. For a pointer, which is a member that may be left
// out, it also refuses null: that could mean either "the default" or "none".
var Strictly = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into any) error {
		if decoder.PeekKind() == 'n' && reflect.TypeOf(into).Elem().Kind() == reflect.Pointer {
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
	return Invalid(FieldName(pointer), format, args...)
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
