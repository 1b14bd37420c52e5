package api

import (
	"context"
	"encoding/csv"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var (
	// What a spreadsheet would run as a formula, and our own mark.
	formulaLike = regexp.MustCompile(`^(\s*[=+\-@＝＋－＠]|['\t\r\n])`)
	// What it would read as a number, a date or a truth value, and write back otherwise.
	valueLike = regexp.MustCompile(`(?i)^\s*([$(.]?\d[\d\s.,:/%)-]*(e[+-]?\d+)?|true|false|(\d+[ -]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[ -]?\d+|\d+[ -](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))\s*$`)
	// A number that it shows as it was written.
	plainNumber = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`)
)

// text keeps users' text from being run or changed, by the apostrophe that spreadsheets use for that.
func text(value string) string {
	if formulaLike.MatchString(value) || valueLike.MatchString(value) && !plainNumber.MatchString(value) {
		return "'" + value
	}
	return value
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

var orderColumns = []string{"id", "sale", "sku", "quantity", "buyer", "amount", "amount_decimal", "currency", "status", "created_at", "expires_at", "payment_id", "paid_at", "metadata"}

func orderRow(o sale.Order) []string {
	return []string{
		text(o.ID.String()), text(o.Sale), text(o.SKU), number(o.Quantity), text(o.Buyer), number(o.Amount), client.Decimal(o.Amount, o.Currency), o.Currency,
		string(o.Status), instant(o.CreatedAt), instant(o.ExpiresAt), text(o.PaymentID), instant(o.PaidAt), text(string(o.Metadata)),
	}
}

var refundColumns = []string{"payment_id", "order_id", "amount", "amount_decimal", "currency", "reason", "received_at"}

func refundRow(p sale.Payment) []string {
	return []string{text(p.ID), text(p.OrderID), number(p.Amount), client.Decimal(p.Amount, p.Currency), text(p.Currency), string(p.Reason), instant(p.ReceivedAt)}
}

// wantsCSV reads the format parameter.
func wantsCSV(q web.ListQuery) (bool, error) {
	switch q.Get("format") {
	case "", "json":
		return false, nil
	case "csv":
		return true, nil
	}
	return false, sale.Invalid("format", "must be json or csv")
}

// streamCSV writes page after page, so that its memory does not grow with the
// list and no read holds MySQL for long. read gets the last row so far, or nil.
func streamCSV[T any](a *API, w http.ResponseWriter, r *http.Request, name string, columns []string, row func(T) []string,
	read func(ctx context.Context, last *T) ([]T, error),
) error {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	for last := (*T)(nil); ; {
		began := time.Now()
		ctx, cancel := web.Allow(r, ledger.Timeout)
		page, err := read(ctx, last)
		cancel()
		switch {
		case err != nil && last == nil:
			return err
		case err != nil:
			a.Log.Warn("an export failed midway", "error", err)
			panic(http.ErrAbortHandler) // a cut connection, so that nobody takes half a file for all of it
		case last == nil:
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
			w.Header().Set("Content-Disposition", `attachment; filename="`+name+`.csv"`)
			w.Header().Set("Cache-Control", "no-store")
			_, _ = w.Write([]byte("\uFEFF")) // without it, Excel takes UTF-8 for a local code page
			_ = out.Write(columns)
		}
		for _, each := range page {
			_ = out.Write(row(each)) // if the caller has gone, the next read says so
		}
		if out.Flush(); len(page) < web.MaxPage {
			return nil
		}
		last = &page[len(page)-1]
		a.Ledger.GiveWay(ctx, began)
	}
}
