package sale

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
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

// Actor is who ended an order.
type Actor string

// The actors.
const (
	ByBuyer   Actor = "buyer"
	ByStaff   Actor = "staff"
	ByPayment Actor = "payment"
	ByTimer   Actor = "timer"
)

// Order is units of one item, held for or sold to one buyer.
type Order struct {
	ID        OrderID
	Status    Status
	Buyer     string
	Key       string // the Idempotency-Key, or ""
	Metadata  []byte // the buyer's notes, which the rules never read
	SKU       string
	Quantity  int64
	Amount    int64
	Currency  string
	CreatedAt time.Time
	ExpiresAt time.Time

	// The item's price, the payment grace and the limit for each buyer, when it was placed.
	UnitPrice int64
	Grace     time.Duration
	Cap       int64

	// These are set once, when it leaves Pending. Version is the sale's.
	EndedAt   time.Time
	EndedBy   Actor
	Version   int64
	PaymentID string
}

// HasUnits reports whether the order holds its units or has bought them.
func (o *Order) HasUnits() bool { return o.Status == Pending || o.Status == Paid }

// AddsUp is false only for an order whose row was damaged.
func (o *Order) AddsUp() bool {
	return o.Quantity >= 1 && o.Quantity <= maxPerBuyer && o.Amount == o.Quantity*o.UnitPrice
}

// DueAt is when a pending order expires. The grace starts again when service
// resumed after an outage, so that the provider's retries arrive first.
func (o *Order) DueAt(resumed time.Time) time.Time {
	if resumed.After(o.ExpiresAt) {
		return resumed.Add(o.Grace)
	}
	return o.ExpiresAt.Add(o.Grace)
}

// InSequence is orders as they stand now, oldest first.
func InSequence(orders []*Order) []*Order {
	copies := make([]*Order, len(orders))
	for i, order := range orders {
		copies[i] = new(*order)
	}
	slices.SortFunc(copies, func(a, b *Order) int { return cmp.Compare(a.ID.Seq, b.ID.Seq) })
	return copies
}

// OrderID is written "<sale>.<sequence>.<nonce>". The nonce keeps the id from
// being guessed, or reused after a restore.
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
	return id.Sale + "." + strconv.FormatInt(id.Seq, 10) + "." + hex.EncodeToString(id.Nonce[:])
}

// ParseOrderID accepts exactly what String writes. Any other text is no order's.
func ParseOrderID(text string) (OrderID, error) {
	saleID, rest, _ := strings.Cut(text, ".")
	seq, nonce, _ := strings.Cut(rest, ".")
	id := OrderID{Sale: saleID}
	id.Seq, _ = strconv.ParseInt(seq, 10, 64)
	decoded, _ := hex.DecodeString(nonce)
	copy(id.Nonce[:], decoded)
	if !validID.MatchString(saleID) || id.String() != text {
		return OrderID{}, ErrOrderNotFound
	}
	return id, nil
}
