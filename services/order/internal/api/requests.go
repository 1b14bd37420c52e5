package api

import (
	"bytes"
	"encoding"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	maxPublicBody = 4 << 10
	maxAdminBody  = 1 << 20
)

var strictly = json.RejectUnknownMembers(true)

func readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, err error) {
	switch {
	case r.ContentLength < 0: // it comes in chunks
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	case r.ContentLength <= limit:
		body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, body)
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || r.ContentLength > limit {
		return nil, sale.Refuse(sale.TooLarge, "The body must be at most %d KiB.", limit>>10)
	} else if err != nil {
		return nil, sale.Invalid("", "did not arrive whole")
	}
	return body, nil
}

// decode reads a JSON object; an empty body is {}. Unlike encoding/json, this
// library refuses names in the wrong case, repeated names and bad UTF-8.
func decode(body []byte, into any, options ...json.Options) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return nil
	}
	if body[0] != '{' {
		return sale.Invalid("", "must be a JSON object")
	}
	err := json.Unmarshal(body, into, options...)
	if err == nil {
		return nil
	}
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return sale.Invalid(sale.FieldName(bad.JSONPointer), "is not valid JSON at byte %d: %v", bad.ByteOffset, bad.Err)
	}
	bad, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(bad.Err, json.ErrUnknownName):
		return sale.Invalid(sale.FieldName(bad.JSONPointer), "is not a field of this request")
	case errors.Is(bad.Err, strconv.ErrRange):
		return sale.Invalid(sale.FieldName(bad.JSONPointer), "is out of range")
	case bad.Err != nil && strings.HasPrefix(bad.Err.Error(), "must "): // one of our own types said so
		return sale.Invalid(sale.FieldName(bad.JSONPointer), "%v", bad.Err)
	default:
		return sale.Invalid(sale.FieldName(bad.JSONPointer), "must be %s", typeName(bad.GoType))
	}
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

// idempotencyKey is "" if the header is absent and not required.
func idempotencyKey(r *http.Request, required bool) (string, error) {
	const name = "Idempotency-Key"
	switch keys := r.Header[name]; {
	case len(keys) == 1:
		return keys[0], sale.CheckID(name, keys[0])
	case len(keys) > 1:
		return "", sale.Invalid(name, "must be sent once")
	case required:
		return "", sale.Invalid(name, "is required, so that a retry does not make this change twice")
	}
	return "", nil
}

func orderID(r *http.Request) (sale.OrderID, error) {
	id, ok := sale.ParseOrderID(r.PathValue("id"))
	if !ok {
		return id, sale.ErrOrderNotFound
	}
	return id, nil
}

// aboutOrder words the error of a request that named an order, not its sale.
func aboutOrder(err error) error {
	if errors.Is(err, sale.ErrSaleNotFound) {
		return sale.ErrOrderNotFound
	}
	return err
}
