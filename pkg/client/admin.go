package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Admin calls the admin API. It is a small value, safe to copy and to share.
type Admin struct{ caller caller }

// NewAdmin returns a client of the admin listener, such as http://127.0.0.1:8081.
func NewAdmin(baseURL, token string, options Options) Admin {
	admin := Admin{newCaller(baseURL, token, options)}
	admin.caller.base += "/admin/v1"
	return admin
}

// CreateSale creates a sale. It is not retried once it may have run, because a
// repeat would be refused as sale_exists.
func (a Admin) CreateSale(ctx context.Context, sale NewSale) (Sale, error) {
	return call[Sale](ctx, a.caller, request{method: http.MethodPost, path: "/sales", body: sale, once: true})
}

// CreateSaleFrom is CreateSale for a sale in JSON, which is sent as it stands.
// A dry run only checks it, and returns the sale as it would be.
func (a Admin) CreateSaleFrom(ctx context.Context, sale json.RawMessage, dryRun bool) (Sale, error) {
	return call[Sale](ctx, a.caller,
		request{method: http.MethodPost, path: "/sales?dry_run=" + strconv.FormatBool(dryRun), body: sale, once: true})
}

// EditSaleFrom is the same for EditSale.
func (a Admin) EditSaleFrom(ctx context.Context, id string, terms json.RawMessage, dryRun bool) (Sale, error) {
	return call[Sale](ctx, a.caller, request{
		method: http.MethodPatch, path: "/sales/" + segment(id) + "?dry_run=" + strconv.FormatBool(dryRun), body: terms,
	})
}

// Sales lists every sale.
func (a Admin) Sales(ctx context.Context) ([]Sale, error) {
	list, err := call[page](ctx, a.caller, request{method: http.MethodGet, path: "/sales"})
	return list.Sales, err
}

// Sale reads a sale from MySQL.
func (a Admin) Sale(ctx context.Context, id string) (Sale, error) {
	return call[Sale](ctx, a.caller, request{method: http.MethodGet, path: "/sales/" + segment(id)})
}

// EditSale changes the terms that are set.
func (a Admin) EditSale(ctx context.Context, id string, terms Terms) (Sale, error) {
	return call[Sale](ctx, a.caller, request{method: http.MethodPatch, path: "/sales/" + segment(id), body: terms})
}

// Restock adds units or, if quantity is negative, takes free ones away. With an empty key it makes one.
func (a Admin) Restock(ctx context.Context, sale, sku string, quantity int64, key string) (Sale, error) {
	return a.adjust(ctx, sale, "/restock", key, struct {
		SKU      string `json:"sku"`
		Quantity int64  `json:"quantity"`
	}{sku, quantity})
}

// Extend moves the deadline of every pending order. With an empty key it makes one.
func (a Admin) Extend(ctx context.Context, sale string, by time.Duration, key string) (Sale, error) {
	return a.adjust(ctx, sale, "/extend", key, struct {
		By Duration `json:"by"`
	}{Duration(by)})
}

func (a Admin) adjust(ctx context.Context, sale, action, key string, body any) (Sale, error) {
	return call[Sale](ctx, a.caller, request{
		method: http.MethodPost, path: "/sales/" + segment(sale) + action, body: body, key: cmp.Or(key, rand.Text()),
	})
}

// Audit recomputes a sale from its rows. That takes longer the more orders it has.
func (a Admin) Audit(ctx context.Context, sale string) (Audit, error) {
	return call[Audit](ctx, a.caller,
		request{method: http.MethodGet, path: "/sales/" + segment(sale) + "/audit", slow: true})
}

// OrderFilter narrows Orders. An empty field matches all.
type OrderFilter struct{ Status, Buyer string }

// Orders yields a sale's orders, oldest first, reading a page at a time. It ends at an error.
func (a Admin) Orders(ctx context.Context, sale string, filter OrderFilter) iter.Seq2[Order, error] {
	return paged(ctx, a.caller, filter.path(sale), func(p page) []Order { return p.Orders })
}

// ExportOrders writes those orders to w as CSV. After an error, w has only a part.
func (a Admin) ExportOrders(ctx context.Context, w io.Writer, sale string, filter OrderFilter) error {
	return a.export(ctx, w, filter.path(sale))
}

func (f OrderFilter) path(sale string) string {
	return "/sales/" + segment(sale) + "/orders?" + url.Values{"status": {f.Status}, "buyer": {f.Buyer}}.Encode()
}

func (a Admin) export(ctx context.Context, w io.Writer, path string) error {
	_, err := call[struct{}](ctx, a.caller,
		request{method: http.MethodGet, path: path + "&format=csv", into: w, slow: true, once: true})
	return err
}

// Order reads any order.
func (a Admin) Order(ctx context.Context, id string) (Order, error) {
	return call[Order](ctx, a.caller, request{method: http.MethodGet, path: "/orders/" + segment(id)})
}

// Cancel cancels any pending order.
func (a Admin) Cancel(ctx context.Context, id string) (Order, error) {
	return call[Order](ctx, a.caller, request{method: http.MethodPost, path: "/orders/" + segment(id) + "/cancel"})
}

// Refunds yields the refunds still due, of one sale or, with "", of all but drills.
func (a Admin) Refunds(ctx context.Context, sale string) iter.Seq2[Refund, error] {
	return paged(ctx, a.caller, "/refunds?sale="+url.QueryEscape(sale), func(p page) []Refund { return p.Refunds })
}

// ExportRefunds writes those refunds to w as CSV. After an error, w has only a part.
func (a Admin) ExportRefunds(ctx context.Context, w io.Writer, sale string) error {
	return a.export(ctx, w, "/refunds?sale="+url.QueryEscape(sale))
}

// Changes yields what operators changed, newest first, in one sale or, with "", anywhere.
func (a Admin) Changes(ctx context.Context, sale string) iter.Seq2[Change, error] {
	return paged(ctx, a.caller, "/changes?sale="+url.QueryEscape(sale), func(p page) []Change { return p.Changes })
}

// MarkRefunded takes a refund off that list.
func (a Admin) MarkRefunded(ctx context.Context, paymentID string) (Refund, error) {
	return call[Refund](ctx, a.caller,
		request{method: http.MethodPost, path: "/refunds/" + segment(paymentID) + "/done"})
}

func paged[T any](ctx context.Context, c caller, path string, rows func(page) []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := ""; ; {
			p, err := call[page](ctx, c,
				request{method: http.MethodGet, path: path + "&limit=1000&cursor=" + url.QueryEscape(cursor)})
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, row := range rows(p) {
				if !yield(row, nil) {
					return
				}
			}
			if cursor = p.NextCursor; cursor == "" {
				return
			}
		}
	}
}
