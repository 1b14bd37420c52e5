package sale

import "fmt"

// Code names a refusal. Clients rely on these.
type Code string

// The codes.
const (
	InvalidRequest       Code = "invalid_request"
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
	IdempotencyKeyReused Code = "idempotency_key_reused"
)

// Refusal is an error that is meant for the caller. Any other error is ours.
type Refusal struct {
	Code   Code
	Detail string
	// Field is what an InvalidRequest is about, such as items[0].price.
	Field string
	// Orders are the buyer's, with LimitReached.
	Orders []*Order
	// MayReturn comes with SoldOut while units are held.
	MayReturn bool
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Detail }

// Refuse builds a Refusal.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid is an InvalidRequest that names its field.
func Invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Code: InvalidRequest, Field: field, Detail: field + " " + fmt.Sprintf(format, args...) + "."}
}

// Exists is the refusal of a second sale with this id.
func Exists(id string) *Refusal { return Refuse(SaleExists, "A sale with the id %q exists.", id) }

// The refusals that are made in several places.
var (
	ErrSaleNotFound  = Refuse(SaleNotFound, "There is no such sale.")
	ErrOrderNotFound = Refuse(OrderNotFound, "There is no such order.")
	errKeyReused     = Refuse(IdempotencyKeyReused, "This Idempotency-Key was used for a different request.")
)
