package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Error is a refusal, or any other answer that is no success.
type Error struct {
	Status int `json:"-"`
	// Code is stable, such as "sold_out". It is empty if a proxy answered.
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// Field comes with invalid_request, such as "items[0].price".
	Field string `json:"field"`
	// Level comes with rate_limited, MayReturn with sold_out, Orders with limit_reached.
	Level      string        `json:"level"`
	MayReturn  bool          `json:"may_return"`
	Orders     []Order       `json:"orders"`
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string {
	return fmt.Sprintf("seckill: %d %s: %s",
		e.Status, cmp.Or(e.Code, "from a proxy"), cmp.Or(e.Detail, http.StatusText(e.Status)))
}

// Code is the refusal's code if err is one, and otherwise "".
func Code(err error) string {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// UnknownOutcome is the error of a keyed call that may have taken effect. Call
// again with Key to find out.
type UnknownOutcome struct {
	Key string
	Err error
}

func (e *UnknownOutcome) Error() string { return "the outcome is unknown: " + e.Err.Error() }
func (e *UnknownOutcome) Unwrap() error { return e.Err }
