// Package events is what the order service announces and dispatch hears: CloudEvents in JSON.
package events

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/seckill-go/seckill/pkg/mq"
)

// OrderPaid is the type that dispatch hears.
const OrderPaid = "order.paid"

// Dispatch is the queue that turns paid orders into shipments.
var Dispatch = mq.Subscription{Queue: "dispatch", Topic: OrderPaid}

// Event is a CloudEvent. Its Subject is an order's id.
type Event[Data any] struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Drill           bool      `json:"drill,omitzero"`
	Data            Data      `json:"data"`
}

// Encode completes the event and readies it for RabbitMQ. Its id depends only on
// its type, order and payment, so a repeat or a replay has the same one.
func (e Event[Data]) Encode(paymentID string) (mq.Event, error) {
	e.SpecVersion, e.Source, e.DataContentType = "1.0", "/seckill/orders", "application/json"
	e.ID = StableID(e.Type, e.Subject, paymentID)
	body, err := json.Marshal(&e, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return mq.Event{Topic: e.Type, ID: e.ID, ContentType: "application/cloudevents+json", Body: body}, err
}

// StableID is 32 hex digits that stand for parts.
func StableID(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = fmt.Appendf(text, "%d:%s", len(part), part)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
