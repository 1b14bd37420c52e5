package sale

import (
	"cmp"
	"fmt"
)

// Code names a refusal. Clients rely on these.
type Code string

// The codes.
const (
	InvalidRequest       Code = "invalid_request"
	Unauthenticated      Code = "unauthenticated"
	SaleNotFound         Code = "sale_not_found"
	ItemNotFound         Code = "item_not_found"
	OrderNotFound        Code = "order_not_found"
	RefundNotFound       Code = "refund_not_found"
	LimitReached         Code = "limit_reached"
	TooManyLapsed        Code = "too_many_lapsed"
	Ended                Code = "ended"
	Paused               Code = "paused"
	NotStarted           Code = "not_started"
	SoldOut              Code = "sold_out"
	NotEnoughStock       Code = "not_enough_stock"
	OrderNotPending      Code = "order_not_pending"
	PaymentConflict      Code = "payment_conflict"
	SaleExists           Code = "sale_exists"
	TooLarge             Code = "too_large"
	IdempotencyKeyReused Code = "idempotency_key_reused"
	RateLimited          Code = "rate_limited"
)

// Refusal is an error that is meant for the caller. Any other error is ours.
type Refusal struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Field is what an invalid_request is about, such as items[0].price.
	Field string `json:"field,omitzero"`
	// Orders are the buyer's, with limit_reached.
	Orders []Order `json:"orders,omitzero"`
	// MayReturn is set with sold_out, and true while units are held.
	MayReturn *bool `json:"may_return,omitzero"`
	// Level is the rule's, with rate_limited.
	Level Level `json:"level,omitzero"`
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Detail }

// Refuse builds a Refusal.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid is an invalid_request that names its field or, with "", is about the whole body.
func Invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Code: InvalidRequest, Field: field, Detail: cmp.Or(field, "The body") + " " + fmt.Sprintf(format, args...) + "."}
}

// Exists is the refusal of a second sale with this id.
func Exists(id string) *Refusal { return Refuse(SaleExists, "A sale with the id %q exists.", id) }

// The refusals that several packages make.
var (
	ErrSaleNotFound  = Refuse(SaleNotFound, "There is no such sale.")
	ErrOrderNotFound = Refuse(OrderNotFound, "There is no such order.")
)
