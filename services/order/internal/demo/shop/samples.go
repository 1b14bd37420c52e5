package shop

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/seckill-go/seckill/pkg/client"
)

// SampleSale is the id of the sample sale that is open from the start.
const SampleSale = "spring-drop"

// samples are a sale that is open and one that counts down. An unpaid order lasts
// a minute, and the limits are low enough for the demo's crowd to meet each.
func samples(now time.Time) []client.NewSale {
	const second = client.Duration(time.Second)
	terms := client.Terms{PaymentWindow: 55 * second, PaymentGrace: new(5 * second), Limits: []client.Limit{
		{Level: "ip", Algorithm: "fixed_window", Limit: 50, Window: second},
		{Level: "buyer", Algorithm: "token_bucket", Limit: 5, Window: second, Burst: 10},
		{Level: "sale", Algorithm: "sliding_counter", Limit: 150, Window: second},
		{Level: "buyer", Algorithm: "token_bucket", Limit: 5, Window: second, Burst: 10, Route: "orders"},
	}}
	open, later := terms, terms
	open.Name = "Spring drop"
	later.Name = "Vinyl first pressing"
	later.StartsAt = now.Add(2 * time.Minute).Truncate(time.Second)
	later.PerBuyerLimit = 2
	return []client.NewSale{
		{
			ID: SampleSale, Currency: "USD",
			Terms: open, Items: []client.NewItem{{SKU: "eu42", Name: "Trail runner, EU 42", Price: 19900, Stock: 500}},
		},
		{ID: "vinyl", Currency: "EUR", Terms: later, Items: []client.NewItem{
			{SKU: "black", Name: "Black", Price: 2900, Stock: 200},
			{SKU: "clear", Name: "Clear", Price: 3900, Stock: 50},
			{SKU: "signed", Name: "Signed", Price: 9900, Stock: 1},
		}},
	}
}

// Stock creates the sample sales that are missing. It waits for a deployment that is not ready.
func (s *Shop) Stock(ctx context.Context) error {
	admin, warned := client.NewAdmin(s.AdminURL, s.AdminToken, once(s.transport)), false
	for _, sample := range samples(time.Now()) {
		_, err := backoff.Retry(ctx, func() (client.Sale, error) {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			created, err := admin.CreateSale(ctx, sample)
			if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status < http.StatusInternalServerError {
				return created, backoff.Permanent(err)
			}
			if err != nil && !warned {
				s.Log.Warn("waiting for the admin API", "error", err)
				warned = true
			}
			return created, err
		}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(0))
		if err != nil && client.Code(err) != "sale_exists" {
			return fmt.Errorf("create the sample sale through SECKILL_ADMIN_URL: %w", err)
		}
	}
	s.stocked.Store(true)
	return nil
}
