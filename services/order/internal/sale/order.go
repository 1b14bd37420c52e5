package sale

import (
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Status is where an order stands. Every status but Pending is final (P5).
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Paid      Status = "paid"
	Cancelled Status = "cancelled"
	Expired   Status = "expired"
)

// Order is units of one item, held for or sold to one buyer.
type Order struct {
	ID        OrderID        `json:"id"`
	Sale      string         `json:"sale"`
	SKU       string         `json:"sku"`
	Quantity  int64          `json:"quantity"`
	Buyer     string         `json:"buyer"`
	Amount    int64          `json:"amount"`
	Currency  string         `json:"currency"`
	Status    Status         `json:"status"`
	CreatedAt time.Time      `json:"created_at"`
	ExpiresAt time.Time      `json:"expires_at"`
	PaymentID string         `json:"payment_id,omitzero"`
	PaidAt    time.Time      `json:"paid_at,omitzero"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`

	// Key is the Idempotency-Key that it was bought with, if any.
	Key string `json:"-"`
	// Grace and Cap are the sale's payment_grace and per_buyer_limit when it was bought.
	Grace time.Duration `json:"-"`
	Cap   int64         `json:"-"`
	// EndedAt and Version are the time and the sale's version when it left Pending.
	EndedAt time.Time `json:"-"`
	Version int64     `json:"-"`
}

// DueAt is when a pending order expires. The grace starts again when service
// resumed after an outage, so that the provider's retries arrive first.
func (o *Order) DueAt(resumed time.Time) time.Time {
	if resumed.After(o.ExpiresAt) {
		return resumed.Add(o.Grace)
	}
	return o.ExpiresAt.Add(o.Grace)
}

// OrderID is written "<sale>.<sequence>.<nonce>". The sale is the shard key, and
// the nonce keeps the id from being guessed, or reused after a restore.
type OrderID struct {
	Sale  string
	Seq   int64
	Nonce Nonce
}

// Nonce is the random part of an OrderID.
type Nonce [8]byte

// NewNonce draws a Nonce.
func NewNonce() (nonce Nonce) {
	_, _ = rand.Read(nonce[:]) // it never fails
	return nonce
}

func (id OrderID) String() string {
	text, _ := id.AppendText(nil)
	return string(text)
}

// AppendText implements encoding.TextAppender.
func (id OrderID) AppendText(text []byte) ([]byte, error) {
	text = strconv.AppendInt(append(append(text, id.Sale...), '.'), id.Seq, 10)
	return hex.AppendEncode(append(text, '.'), id.Nonce[:]), nil
}

// ParseOrderID accepts exactly what String writes.
func ParseOrderID(text string) (OrderID, bool) {
	saleID, rest, _ := strings.Cut(text, ".")
	seq, nonce, _ := strings.Cut(rest, ".")
	id := OrderID{Sale: saleID}
	id.Seq, _ = strconv.ParseInt(seq, 10, 64)
	decoded, _ := hex.DecodeString(nonce)
	copy(id.Nonce[:], decoded)
	if !validID.MatchString(saleID) || id.String() != text {
		return OrderID{}, false
	}
	return id, true
}
