package crowd

import (
	"math/rand/v2"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

const (
	// Latecomers is how many buyers are kept back for SendLatecomers. They are the first indexes.
	Latecomers = 21

	botClicks = 20
	// maxRetries, a second or so apart, outlast a restart of any server.
	maxRetries = 40
	// lastLook is how long before their order may expire a buyer who walked away looks at it.
	lastLook = 200 * time.Millisecond
)

// The choices that a buyer makes.
const (
	howToBuy = iota
	howToPay
	whenToAct
	whetherToReturn
)

// roll is a number from 0 to 99, which depends only on the seed, the buyer and the choice.
func (c *Crowd) roll(buyer int, choice uint64) int {
	var source rand.PCG
	source.Seed(c.Seed, (uint64(buyer)<<8|choice)*0x9e3779b97f4a7c15)
	return int(source.Uint64() % 100)
}

// within is a buyer's own moment in a span.
func (c *Crowd) within(span time.Duration, buyer int) time.Duration {
	return span * time.Duration(c.roll(buyer, whenToAct)) / 100
}

// arrive sends a buyer's first requests.
func (c *Crowd) arrive(buy request) {
	other := buy
	switch roll := c.roll(buy.buyer, howToBuy); {
	case roll < 1: // a bot, hammering
		buy.action = history.BuyWithoutKey
		for buy.number = 1; buy.number < botClicks; buy.number++ {
			c.send(buy)
		}
	case roll < 9: // clicks twice
		c.send(buy)
	case roll < 12: // has two tabs open, each with its own key
		other.number++
		c.send(other)
	case roll < 17: // misses the answer, and retries by key
		c.later(c.within(time.Second, buy.buyer), buy)
	case roll < 27: // reads the sale's page
		other.action = history.ReadSale
		c.send(other)
	}
	c.send(buy)
}

// react plans what a buyer does about an answer.
func (c *Crowd) react(r request, a history.Attempt, won bool) {
	again := r
	again.retries++
	switch {
	case won:
		c.settle(request{buyer: r.buyer, order: a.Order}, a)
	case r.action == history.BuyWithoutKey || r.action == history.ReadSale:
		// Neither is ever repeated.
	case a.Outcome == history.Unknown || a.Outcome == history.Limited:
		if r.retries < maxRetries {
			c.later(time.Second/2+rand.N(time.Second), again)
		} else {
			c.gaveUp()
		}
	case r.action == history.ReadOrder && a.Status == history.Pending && r.retries < maxRetries:
		c.later(time.Second, again)
	case a.Outcome == history.NoUnits && r.retries == 0 &&
		r.buyer >= Latecomers && c.roll(r.buyer, whetherToReturn) < 5:
		c.later(c.within(c.Window+2*c.Grace, r.buyer), again) // hopes for an unpaid unit
	}
}

// settle plans what a winner does with the order.
func (c *Crowd) settle(pay request, won history.Attempt) {
	pay.action = history.Pay
	second, cancel, look := pay, pay, pay
	second.number, cancel.action, look.action = 1, history.Cancel, history.ReadOrder
	soon := c.within(c.Window/2, pay.buyer)
	untilExpiry := won.Sent + c.Window + c.Grace - c.Now()

	switch roll := c.roll(pay.buyer, howToPay); {
	case pay.buyer < Latecomers:
		c.later(0, pay)
	case roll < 10: // walks away, but watches the order expire
		c.later(untilExpiry-lastLook, look)
	case roll < 20:
		c.later(soon, cancel)
	case roll < 28: // pays within half a second of the expiry, on either side
		c.later(untilExpiry-time.Second/2+c.within(time.Second, pay.buyer), pay)
	case roll < 31: // cancels while paying
		c.later(soon, pay)
		c.later(soon, cancel)
	case roll < 35: // pays twice
		c.later(soon, pay)
		c.later(soon, second)
	case roll < 40: // the provider repeats its notice
		c.later(soon, pay)
		c.later(soon, pay)
	default:
		c.later(soon, pay)
	}
}

// SendLatecomers sends the buyers who were kept back. Each tries once, and pays at once.
func (c *Crowd) SendLatecomers() error {
	for buyer := range Latecomers {
		c.send(request{buyer: buyer})
	}
	return c.Wait()
}

// RepeatKeys has up to limit winners, from all over the crowd, send their key again. Call it after Wait.
func (c *Crowd) RepeatKeys(limit int) error {
	var repeats []request
	for buyer, attempts := range c.buyers {
		for _, a := range attempts {
			if a.Action == history.BuyWithKey && a.Outcome == history.Created {
				repeats = append(repeats, request{buyer: buyer, number: a.Number})
			}
		}
	}
	for i := 0; i < len(repeats); i += 1 + len(repeats)/limit {
		c.send(repeats[i])
	}
	return c.Wait()
}
