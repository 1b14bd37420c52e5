package web

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Problem is a refusal that any listener may give, in RFC 9457's form.
type Problem struct {
	Title  string `json:"title"`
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

// Unauthenticated is a 401.
func Unauthenticated(detail string) *Problem {
	return &Problem{Status: http.StatusUnauthorized, Code: "unauthenticated", Detail: detail}
}

// Invalid is a 400 that names its field or, with "", is about the whole body.
func Invalid(field, format string, args ...any) *Problem {
	detail := cmp.Or(field, "The body") + " " + fmt.Sprintf(format, args...) + "."
	return &Problem{Status: http.StatusBadRequest, Code: "invalid_request", Field: field, Detail: detail}
}

var (
	errUnavailable = Unavailable("The service cannot answer now, and the request may or may not have taken effect. " +
		"Retry it, with the same Idempotency-Key.")
	errNoRoute = &Problem{Status: http.StatusNotFound, Code: "route_not_found",
		Detail: "This listener has no such path. The public API, the admin API and dispatch each have a port."}
)

// Encode is an answer's body. An audit or a dead letter may quote bytes that are not UTF-8.
func Encode(answer any) ([]byte, error) {
	body, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return append(body, '\n'), err
}

// WriteJSON writes an answer that no cache may keep.
func WriteJSON(w http.ResponseWriter, status int, answer any) error {
	return write(w, status, "application/json", answer)
}

// Reply is WriteJSON with a 200, unless getting the answer failed.
func Reply(w http.ResponseWriter, answer any, err error) error {
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, answer)
}

// Write gives p its title and answers with whole, which is p or a struct that embeds it.
func (p *Problem) Write(w http.ResponseWriter, whole any) {
	p.Title = http.StatusText(p.Status)
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	if write(w, p.Status, "application/problem+json", whole) != nil { // what it adds quotes a damaged row
		_ = write(w, p.Status, "application/problem+json", p)
	}
}

func write(w http.ResponseWriter, status int, contentType string, answer any) error {
	body, err := Encode(answer)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // if the caller has gone, there is nobody to tell
	return nil
}
