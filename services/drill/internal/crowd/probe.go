package crowd

import (
	"fmt"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

// Probe tries each target before the opening, and leaves no trace there. The sale
// must be paused, and allow one address fewer reads of orders than reads.
// It reports whether every target tells addresses apart by X-Forwarded-For.
func (c *Crowd) Probe(reads int) (forwarded bool, err error) {
	forwarded = true
	for i, target := range c.Targets {
		conn := &connection{target: target}
		defer conn.close()
		if a := c.ask(conn, request{action: history.BuyWithKey}, 0); a.code != "paused" {
			return false, a.explain(conn, "a purchase", "the buyers' tokens",
				"SECKILL_JWT_SECRET (or the key or file), SECKILL_JWT_ISSUER and SECKILL_JWT_AUDIENCE")
		}
		for n := range reads {
			a := c.ask(conn, request{action: history.ListOrders}, 1+i*reads+n)
			forwarded = forwarded && (a.proxy || !a.shut())
		}
		// A notice that names no order is refused after its signature is checked. One that
		// named an unknown order would join the real refund list.
		c.write(conn, request{action: history.Pay}, 0)
		var a answer
		if a.read(conn.exchange()); a.code != "invalid_request" && !a.shut() {
			return false, a.explain(conn, "a payment notice", "its signature", "SECKILL_PAYMENT_SECRET")
		}
	}
	return forwarded, nil
}

func (a *answer) explain(conn *connection, request, credential, settings string) error {
	problem := fmt.Sprintf("%s answered %s with %d %s", conn.target, request, a.httpStatus, a.code)
	switch {
	case a.err != nil:
		return fmt.Errorf("%s did not answer %s: %w", conn.target, request, a.err)
	case a.code == "unauthenticated":
		return fmt.Errorf("%s, refusing %s: check %s", problem, credential, settings)
	case a.code == "sale_not_found":
		return fmt.Errorf("%s: it and SECKILL_ADMIN_URL must belong to one deployment", problem)
	case a.shut():
		return fmt.Errorf("%s: a proxy refuses the crowd", problem)
	}
	return fmt.Errorf("%s: is it the public API of a deployment that is up?", problem)
}
