package rig

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Answer is what a request got. Status is 0, and Body the error, if it got nothing.
type Answer struct {
	Status int
	Header http.Header
	Body   string
	Problem
}

// Problem is the body of a refusal.
type Problem struct {
	Code, Detail, Level string
	MayReturn           *bool `json:"may_return"`
	Orders              []Order
}

// String is the status and any code, such as "201" or "409 sold_out".
func (a Answer) String() string { return strings.TrimSpace(strconv.Itoa(a.Status) + " " + a.Code) }

// Want ends the test unless the answer's String is want.
func (a Answer) Want(t testing.TB, want string) Answer {
	t.Helper()
	if a.String() != want {
		t.Fatalf("got %s, want %s: %s", a, want, a.Body)
	}
	return a
}

// Order is the order in the body.
func (a Answer) Order(t testing.TB) Order {
	t.Helper()
	return Decode[Order](t, a)
}

// Decode reads an answer's body.
func Decode[T any](t testing.TB, a Answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.Body), &value); err != nil {
		t.Errorf("%v: %s", err, a.Body)
	}
	return value
}

// Order is an order as the API gives it.
type Order struct {
	ID, Sale, SKU, Buyer, Currency, Status string
	Quantity, Amount                       int64
	CreatedAt                              time.Time `json:"created_at"`
	ExpiresAt                              time.Time `json:"expires_at"`
	PaymentID                              string    `json:"payment_id"`
	PaidAt                                 time.Time `json:"paid_at"`
	Metadata                               map[string]string
}

// Sale is a sale as the API gives it.
type Sale struct {
	ID, Name, State string
	ServerTime      time.Time `json:"server_time"`
	Items           []Item
	Limits          []json.RawMessage
}

// Item is an item's counters.
type Item struct{ Stock, Available, Held, Sold int }

// Refund is a refund due.
type Refund struct {
	PaymentID        string `json:"payment_id"`
	OrderID          string `json:"order_id"`
	Amount           int64
	Currency, Reason string
}

// Payment is the answer to a payment notice.
type Payment struct{ Result, Reason string }

// Page is any list.
type Page struct {
	Sales      []Sale
	Orders     []Order
	Refunds    []Refund
	Shipments  []Shipment
	NextCursor string `json:"next_cursor"`
}

// Audit is an audit's result.
type Audit struct {
	OK       bool
	Problems []Finding
}

// Finding is one of an audit's problems.
type Finding struct {
	Kind    string
	OrderID string `json:"order_id"`
}
