package sale

import (
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// MaxIDBytes bounds buyer ids, idempotency keys, payment ids and SKUs.
	MaxIDBytes = 255

	maxItems         = 200
	maxNameLength    = 255
	maxPerBuyer      = 100
	maxLapsedOrders  = 1_000_000
	maxPaymentWindow = 7 * 24 * time.Hour
	maxPaymentGrace  = 365 * 24 * time.Hour
	// The sum of a sale's extensions stays far from overflow.
	maxExtension = 10 * 365 * 24 * time.Hour
	// An order's amount stays below 2^53, which every JSON reader keeps exact.
	maxPrice = 10_000_000_000_000
	maxStock = 1_000_000_000_000
)

var (
	validID     = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)
	ownCurrency = regexp.MustCompile(`^X[A-Z]{2}$`)
)

// CheckID refuses an opaque id that is empty or too long.
func CheckID(field, id string) error {
	if id == "" || len(id) > MaxIDBytes {
		return Invalid(field, "must be 1 to %d bytes", MaxIDBytes)
	}
	return nil
}

func checkName(field, name string) error {
	if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxNameLength {
		return Invalid(field, "must be 1 to %d characters", maxNameLength)
	}
	return nil
}

func checkRange(field string, value, low, high int64) error {
	if value < low || value > high {
		return Invalid(field, "must be %d to %d", low, high)
	}
	return nil
}

func checkDuration(field string, value, low, high time.Duration) error {
	if value < low || value > high {
		return Invalid(field, "must be %v to %dh", low, high/time.Hour)
	}
	return nil
}
