// Package check compares what buyers were told with what the service stored. It
// knows the promises, and none of the service's rules.
//
// From outside, an event is known only to lie between a request and its answer.
// Every doubt goes to the service, so a finding is a proof.
package check

import (
	"iter"
	"slices"
	"time"

	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/drill/internal/history"
)

// Terms are those of a drill's sale: one item, and one unit for each buyer.
type Terms struct {
	Price         int64
	Window, Grace time.Duration
	Name          func(buyer int) string
}

// Books are what the service has stored, once nothing is under way.
type Books struct {
	Item    client.Item
	Orders  iter.Seq2[client.Order, error]
	Refunds iter.Seq2[client.Refund, error]
	// Shipments is nil without dispatch.
	Shipments iter.Seq2[client.Shipment, error]
}

// Checked is how many records were compared.
type Checked struct {
	Orders    int `json:"orders"`
	Paid      int `json:"paid"`
	Cancelled int `json:"cancelled"`
	Expired   int `json:"expired"`
	Refunds   int `json:"refunds_due"`
	Shipments int `json:"shipments"`
}

// order is what the checker keeps of a stored order.
type order struct {
	id      string
	number  uint8
	status  history.Status
	payment int16 // the Number of the payment that paid it, or -1
}

type checker struct {
	Terms
	history.History
	orders    [][]order       // by buyer
	refunds   map[string]bool // by payment id, until a payment explains it
	shipments map[string]int  // by order id, until a paid order explains it
	stock     timeline
	outages   outages
	findings  []Finding
	checked   Checked
}

// Check returns all that it finds. Its only errors are those of reading the books.
func Check(terms Terms, h history.History, books Books) ([]Finding, Checked, error) {
	c := &checker{Terms: terms, History: h, orders: make([][]order, len(h.Buyers))}
	end := c.end()
	c.stock, c.outages = newTimeline(end, h.Supplies), findOutages(end, h.Buyers)
	for _, read := range []func(Books) error{c.readOrders, c.readRefunds, c.readShipments} {
		if err := read(books); err != nil {
			return nil, c.checked, err
		}
	}
	for index, attempts := range h.Buyers {
		buyer{c, index, attempts, c.orders[index]}.check()
	}
	c.stock.sum()
	c.findings = append(c.findings, c.stock.oversold()...)
	c.findStranded()
	for payment := range c.refunds {
		c.findings = append(c.findings, Finding{Kind: WrongRefund, Order: payment, At: end})
	}
	for id := range c.shipments {
		c.findings = append(c.findings, Finding{Kind: WronglyShipped, Order: id, At: end})
	}
	return c.findings, c.checked, nil
}

func (c *checker) end() (end time.Duration) {
	for _, attempts := range c.Buyers {
		for _, a := range attempts {
			end = max(end, a.Answered)
		}
	}
	for _, supply := range c.Supplies {
		end = max(end, supply.Answered)
	}
	return end
}

// readOrders files each order under its buyer, and recounts the stock.
func (c *checker) readOrders(books Books) error {
	want := client.Item{NewItem: books.Item.NewItem}
	want.Stock = 0
	for _, supply := range c.Supplies {
		want.Stock += supply.Units
	}
	for stored, err := range books.Orders {
		if err != nil {
			return err
		}
		switch history.ParseStatus(stored.Status) {
		case history.Pending:
			want.Held += int64(stored.Quantity)
		case history.Paid:
			want.Sold += int64(stored.Quantity)
			c.checked.Paid++
		case history.Cancelled:
			c.checked.Cancelled++
		case history.Expired:
			c.checked.Expired++
		}
		c.checked.Orders++
		c.file(stored)
	}
	if want.Available = want.Stock - want.Held - want.Sold; want != books.Item {
		c.findings = append(c.findings, Finding{Kind: WrongCounters, At: c.stock.end})
	}
	return nil
}

func (c *checker) file(stored client.Order) {
	index, number, ok := history.ParseClick(stored.Metadata[history.ClickField])
	if !ok || index >= len(c.Buyers) {
		c.findings = append(c.findings,
			Finding{Kind: OrderUnasked, Order: stored.ID, Buyer: stored.Buyer, At: c.stock.end})
		return
	}
	if stored.Buyer != c.Name(index) || stored.Quantity != 1 ||
		stored.Amount != c.Price || stored.ExpiresAt.Sub(stored.CreatedAt) != c.Window {
		c.findings = append(c.findings,
			Finding{Kind: OrderAltered, Order: stored.ID, Buyer: stored.Buyer, At: c.stock.end})
	}
	o := order{id: stored.ID, number: number, status: history.ParseStatus(stored.Status), payment: -1}
	for _, a := range c.Buyers[index] {
		if a.Order == stored.ID {
			o.id = a.Order // so that one copy is kept
			if a.Action == history.Pay && stored.PaymentID == history.PaymentID(a.Order, a.Number) {
				o.payment = int16(a.Number)
			}
		}
	}
	c.orders[index] = append(c.orders[index], o)
}

func (c *checker) readRefunds(books Books) error {
	c.refunds = map[string]bool{}
	for refund, err := range books.Refunds {
		if err != nil {
			return err
		}
		c.refunds[refund.PaymentID] = refund.Amount == c.Price
		c.checked.Refunds++
	}
	return nil
}

func (c *checker) readShipments(books Books) error {
	if books.Shipments == nil {
		return nil
	}
	c.shipments = map[string]int{}
	for shipment, err := range books.Shipments {
		if err != nil {
			return err
		}
		c.shipments[shipment.OrderID]++
		c.checked.Shipments++
		if !shipment.Drill {
			c.findings = append(c.findings, Finding{Kind: NotMarked, Order: shipment.OrderID, At: c.stock.end})
		}
	}
	return nil
}

// findStranded looks at each buyer who was turned away. A unit that stays
// stranded turns many away, so only a new worst counts.
func (c *checker) findStranded() {
	var found []Finding
	for index, attempts := range c.Buyers {
		for _, a := range attempts {
			if a.Outcome != history.NoUnits {
				continue
			}
			if free := c.stock.surelyFree(a.Sent-onSaleWithin, a.Answered); free > 0 {
				found = append(found, Finding{Kind: Stranded, Buyer: c.Name(index), At: a.Sent, Units: free})
			}
		}
	}
	slices.SortFunc(found, func(a, b Finding) int { return int(a.At - b.At) })
	var worst int64
	for _, finding := range found {
		if finding.Units > worst {
			finding.Units, worst = finding.Units-worst, finding.Units
			c.findings = append(c.findings, finding)
		}
	}
}
