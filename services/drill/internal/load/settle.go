package load

import (
	"context"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/drill/internal/check"
	"github.com/seckill-go/seckill/services/drill/internal/crowd"
)

const (
	// expiryTimeout is well past P5's 5 s, so that what is still held then is overdue.
	expiryTimeout = 10 * time.Second
	// shipmentTimeout is how long dispatch may go without a new shipment.
	shipmentTimeout = 20 * time.Second
	keysRepeated    = 1000
)

// settle lets every order end, and then tries what can only be tried last.
func (d *Drill) settle(ctx context.Context) error {
	d.Say("Waiting for each order to be paid, cancelled or expired.")
	if err := d.Wait(); err != nil {
		return err
	}
	var item client.Item
	settled, err := Poll(ctx, 100*time.Millisecond, d.Window+grace+expiryTimeout, func() (_ bool, err error) {
		item, err = d.item(ctx)
		return item.Held == 0, err
	})
	if err != nil {
		return err
	}
	if settled {
		d.history.Settled = d.Now()
	}

	// The latecomers are one more than the units that are left to them. If any
	// unit is stranded, it is free when the last of them is turned away (P3).
	if surplus := item.Available - (crowd.Latecomers - 1); surplus > 0 {
		if err := d.Restock(ctx, -surplus); err != nil {
			return fmt.Errorf("take away the unsold units: %w", err)
		}
	}
	if err := Sleep(ctx, inForce+inForce/10); err != nil {
		return err
	}
	if err := d.SendLatecomers(); err != nil {
		return err
	}

	// A key still finds its order after the end (P4).
	if err := d.end(ctx); err != nil {
		return err
	}
	if err := Sleep(ctx, inForce); err != nil {
		return err
	}
	return d.RepeatKeys(keysRepeated)
}

// judge reads the service's books, and has them compared with the history.
func (d *Drill) judge(ctx context.Context) error {
	d.Say("Comparing what buyers were told with what is stored.")
	item, err := d.item(ctx)
	if err != nil {
		return err
	}
	books := check.Books{
		Item: item, Orders: d.Admin.Orders(ctx, d.Sale, client.OrderFilter{}), Refunds: d.Admin.Refunds(ctx, d.Sale),
	}
	if d.dispatch != nil {
		if err := d.awaitShipments(ctx, item.Sold); err != nil {
			return fmt.Errorf("read shipments: %w", err)
		}
		books.Shipments = d.dispatch.Shipments(ctx, d.Sale)
	}
	d.history.Buyers = d.Attempts()
	findings, checked, err := check.Check(check.Terms{
		Price: crowd.Price, Window: d.Window, Grace: grace, Name: d.Tokens.Name,
	}, d.history, books)
	if err != nil {
		return fmt.Errorf("read the sale's records: %w", err)
	}
	d.Result.Seconds, d.Result.Counts, d.Result.Checked = d.Now().Seconds(), d.Counts(), checked
	d.Result.Judge(findings, d.dispatch != nil)
	return nil
}

// awaitShipments waits until there are that many, or no more are coming.
func (d *Drill) awaitShipments(ctx context.Context, paid int64) error {
	for seen, more := int64(-1), true; more && seen < paid; {
		var err error
		before := seen
		if more, err = Poll(ctx, time.Second/2, shipmentTimeout, func() (_ bool, err error) {
			seen, err = d.shipments(ctx)
			return seen > before, err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (d *Drill) shipments(ctx context.Context) (count int64, _ error) {
	for _, err := range d.dispatch.Shipments(ctx, d.Sale) {
		if err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

func (d *Drill) item(ctx context.Context) (client.Item, error) {
	sale, err := d.Admin.Sale(ctx, d.Sale)
	if err != nil {
		return client.Item{}, fmt.Errorf("read the sale: %w", err)
	}
	if len(sale.Items) != 1 {
		return client.Item{}, fmt.Errorf("the sale has %d items, and was made with one", len(sale.Items))
	}
	return sale.Items[0], nil
}
