package web

import (
	"bytes"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Problem is a refusal that any listener may give, in RFC 9457's form.
type Problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitzero"`
}

func (p *Problem) Error() string { return p.Code + ": " + p.Detail }

// Unavailable is a 503 that says more than the usual one.
func Unavailable(detail string) *Problem {
	return &Problem{Status: http.StatusServiceUnavailable, Code: "unavailable", Detail: detail}
}

func invalid(field, format string, args ...any) *Problem {
	return &Problem{Status: http.StatusBadRequest, Code: "invalid_request", Field: field, Detail: field + " " + fmt.Sprintf(format, args...) + "."}
}

var (
	errUnavailable = Unavailable("The service cannot answer now, and the request may or may not have taken effect. Retry it, with the same Idempotency-Key.")
	errNoRoute     = &Problem{Status: http.StatusNotFound, Code: "route_not_found", Detail: "This listener has no such path. The public API, the admin API and dispatch each have a port."}
)

// Header values that every answer shares, so that none allocates them.
var (
	JSONType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	inASecond   = []string{"1"}
	noStore     = []string{"no-store"}
)

// An audit or a dead letter may quote bytes that are not UTF-8.
var anyBytes = jsontext.AllowInvalidUTF8(true)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// WriteJSON writes an answer that no cache may keep.
func WriteJSON(w http.ResponseWriter, status int, answer any) error {
	body := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	if err := json.MarshalWrite(body, answer, anyBytes); err != nil {
		return err
	}
	body.WriteByte('\n')
	write(w, status, JSONType, body.Bytes())
	return nil
}

type encodedProblem struct {
	problem any
	body    []byte
}

// lastProblem is kept because a crowd is told the same thing.
var lastProblem atomic.Pointer[encodedProblem]

// WriteProblem writes a refusal, with the headers that its status calls for.
// What problem points to must never change.
func WriteProblem[P comparable](w http.ResponseWriter, status int, problem P) {
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header()["Retry-After"] = inASecond
	}
	last := lastProblem.Load()
	if last == nil || last.problem != problem {
		body, err := json.Marshal(problem, anyBytes)
		if err != nil { // it quotes a damaged row
			w.WriteHeader(status)
			return
		}
		last = &encodedProblem{problem, append(body, '\n')}
		lastProblem.Store(last)
	}
	write(w, status, problemType, last.body)
}

func write(w http.ResponseWriter, status int, contentType []string, body []byte) {
	w.Header()["Content-Type"], w.Header()["Cache-Control"] = contentType, noStore
	w.WriteHeader(status)
	_, _ = w.Write(body) // if the caller has gone, there is nobody to tell
}
