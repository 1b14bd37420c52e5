package api

import (
	"encoding/csv"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/admin"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`

var (
	// What a spreadsheet would run as a formula, and our own mark.
	formulaLike = regexp.MustCompile(`^(\s*[=+\-@＝＋－＠]|['\t\r\n])`)
	// What it would read as a number, a truth value or a date, and write back otherwise.
	valueLike = regexp.MustCompile(`(?i)^\s*([$(.]?\d[\d\s.,:/%)-]*(e[+-]?\d+)?|true|false|` +
		`(\d+[ -]?)?` + month + `[ -]?\d+|\d+[ -]` + month + `)\s*$`)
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

var orderColumns = []string{
	"id", "sale", "sku", "quantity", "buyer",
	"amount", "amount_decimal", "currency", "status",
	"created_at", "expires_at", "payment_id", "paid_at", "metadata",
}

func orderRow(order *sale.Order) []string {
	o := wire.OrderOf(order)
	return []string{
		text(o.ID), text(o.Sale), text(o.SKU), number(o.Quantity), text(o.Buyer),
		number(o.Amount), client.Decimal(o.Amount, o.Currency), o.Currency, string(o.Status),
		instant(o.CreatedAt), instant(o.ExpiresAt), text(o.PaymentID), instant(o.PaidAt), text(string(o.Metadata)),
	}
}

var refundColumns = []string{"payment_id", "order_id", "amount", "amount_decimal", "currency", "reason", "received_at"}

func refundRow(p sale.Payment) []string {
	return []string{
		text(p.ID), text(p.OrderID), number(p.Amount), client.Decimal(p.Amount, p.Currency),
		text(p.Currency), string(p.Reason), instant(p.ReceivedAt),
	}
}

// streamCSV writes page after page for as long as the caller reads, so that its memory does not grow with the list.
func streamCSV[T any](
	w http.ResponseWriter, r *http.Request, log *slog.Logger,
	name string, list admin.List[T], columns []string, row func(T) []string,
) error {
	out, started := csv.NewWriter(w), false
	out.UseCRLF = true
	err := list.Walk(r.Context(), func(page []T) error {
		web.ExtendWriteTimeout(w, 0)
		if !started {
			started = true
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
			w.Header().Set("Content-Disposition", `attachment; filename="`+name+`.csv"`)
			w.Header().Set("Cache-Control", "no-store")
			_, _ = w.Write([]byte("\uFEFF")) // without it, Excel takes UTF-8 for a local code page
			_ = out.Write(columns)           // WriteAll meets the same error
		}
		return out.WriteAll(wire.Each(page, row))
	})
	if err != nil && started {
		log.Warn("an export failed midway", "error", err)
		panic(http.ErrAbortHandler) // a cut connection, so that nobody takes half a file for all of it
	}
	return err
}
