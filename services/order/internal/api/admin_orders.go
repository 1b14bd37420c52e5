package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const maxPage = 1000

var errBadCursor = sale.Invalid("cursor", "must be a next_cursor from this list")

// listQuery is the query of a paged list.
type listQuery struct {
	url.Values
	limit int
	after string // the last key of the previous page
}

// parseListQuery refuses unknown parameters: a mistyped filter would list everything.
func parseListQuery(r *http.Request, filters ...string) (q listQuery, err error) {
	if q.Values, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return q, sale.Invalid("The query", "is malformed: %v", err)
	}
	for name, values := range q.Values {
		if name != "limit" && name != "cursor" && !slices.Contains(filters, name) {
			return q, sale.Invalid(name, "is not a parameter of this request")
		} else if len(values) > 1 {
			return q, sale.Invalid(name, "must be given once")
		}
	}
	if q.limit, err = strconv.Atoi(cmp.Or(q.Get("limit"), "100")); err != nil || q.limit < 1 || q.limit > maxPage {
		return q, sale.Invalid("limit", "must be 1 to %d", maxPage)
	}
	after, err := base64.RawURLEncoding.DecodeString(q.Get("cursor"))
	if err != nil {
		return q, errBadCursor
	}
	q.after = string(after)
	return q, nil
}

// cutPage takes rows that were read with one to spare, which shows whether a page follows.
func cutPage[T any](rows []T, limit int, key func(T) string) (page []T, nextCursor string) {
	if len(rows) <= limit {
		return rows, ""
	}
	return rows[:limit], base64.RawURLEncoding.EncodeToString([]byte(key(rows[limit-1])))
}

func (a *API) listOrders(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := parseListQuery(r, "status", "buyer")
	if err != nil {
		return err
	}
	query := ledger.OrderQuery{Status: sale.Status(q.Get("status")), Buyer: q.Get("buyer"), Limit: q.limit + 1}
	if !slices.Contains([]sale.Status{"", sale.Pending, sale.Paid, sale.Cancelled, sale.Expired}, query.Status) {
		return sale.Invalid("status", "must be pending, paid, cancelled or expired")
	}
	if query.AfterSeq, err = strconv.ParseInt(cmp.Or(q.after, "0"), 10, 64); err != nil {
		return errBadCursor
	}
	orders, err := a.Ledger.Orders(ctx, r.PathValue("sale"), query)
	if err != nil {
		return err
	}
	var answer orderList
	answer.Orders, answer.NextCursor = cutPage(orders, q.limit, func(o sale.Order) string { return strconv.FormatInt(o.ID.Seq, 10) })
	return writeJSON(w, http.StatusOK, answer)
}

func (a *API) showOrder(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := orderID(r)
	if err != nil {
		return err
	}
	order, err := a.Ledger.Order(ctx, id)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, &order)
}

func (a *API) cancelOrder(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := orderID(r)
	if err != nil {
		return err
	}
	result, err := a.Flow.Apply(ctx, id.Sale, sale.Cancel{Order: id, Staff: true})
	if err != nil {
		return aboutOrder(err)
	}
	return writeJSON(w, http.StatusOK, &result.Order)
}

func (a *API) listRefunds(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := parseListQuery(r, "sale")
	if err != nil {
		return err
	}
	if q.Get("sale") != "" { // a mistyped id must not look like "no refunds due"
		if _, err := a.Ledger.Snapshot(ctx, q.Get("sale")); err != nil {
			return err
		}
	}
	refunds, err := a.Ledger.RefundsDue(ctx, q.Get("sale"), q.after, q.limit+1)
	if err != nil {
		return err
	}
	var answer struct {
		Refunds    []sale.Payment `json:"refunds"`
		NextCursor string         `json:"next_cursor,omitzero"`
	}
	answer.Refunds, answer.NextCursor = cutPage(refunds, q.limit, func(p sale.Payment) string { return p.ID })
	return writeJSON(w, http.StatusOK, answer)
}

func (a *API) markRefunded(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	refund, err := a.Ledger.MarkRefunded(ctx, r.PathValue("payment"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, refund)
}
