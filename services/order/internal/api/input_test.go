package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// wantInvalid checks for a 400 whose detail starts with the field.
func wantInvalid(t *testing.T, input, field string, got answer) {
	t.Helper()
	if got.String() != "400 invalid_request" || !strings.HasPrefix(got.Detail, field+" ") ||
		got.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("%.200s: want a 400 about %s, got %s", input, field, got.Body)
	}
}

// list is n copies of format, numbered, with commas between.
func list(n int, format string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(entries, ",")
}

func TestBadPurchasesAndNoticesChangeNothing(t *testing.T) {
	t.Parallel()
	a := start(t)
	a.Admin("POST", "/sales", `{"id":"s","currency":"USD","limits":[],"items":[`+
		list(2, `{"sku":"x%d","price":1,"stock":9}`)+`]}`).Want(t, "201")
	for body, field := range map[string]string{
		``:                                  "sku",
		`{"sku":""}`:                        "sku",
		`{"sku":1}`:                         "sku",
		`{"SKU":"x1"}`:                      "SKU",
		`{"sku":"x1","sku":"x2"}`:           "sku",
		"{\"sku\":\"\xff\"}":                "sku",
		`{"quantity":0}`:                    "quantity",
		`{"quantity":-1}`:                   "quantity",
		`{"quantity":"1"}`:                  "quantity",
		`{"quantity":1.5}`:                  "quantity",
		`{"quantity":null}`:                 "quantity",
		`{"quantity":18446744073709551617}`: "quantity",
		`{"price":0}`:                       "price",
		`{"metadata":[]}`:                   "metadata",
		`{"metadata":{"a":1}}`:              "metadata.a",
		`{"metadata":{"a":null}}`:           "metadata.a",
		`{"metadata":{` + list(17, `"k%d":""`) + `}}`: "metadata",
		`null`: "The body",
		`[]`:   "The body",
		`{`:    "The body",
		`{"sku":"x1",
} {}`: "The body", `sku=x1`: "The body",
	} {
		wantInvalid(t, body, field, a.Buy("s", "ann", "", body))
	}
	for _, keys := range [][]string{
		{"Idempotency-Key", strings.Repeat("k", 256)},
		{"Idempotency-Key", ""}, {"Idempotency-Key", "a", "Idempotency-Key", "b"},
	} {
		wantInvalid(t, keys[1], "Idempotency-Key", a.As("ann", "POST", "/v1/sales/s/orders", `{"sku":"x1"}`, keys...))
	}
	for body, field := range map[string]string{
		`{"order_id":"o","amount":1,"currency":"USD"}`:                                                 "payment_id",
		`{"payment_id":"` + strings.Repeat("p", 256) + `","order_id":"o","amount":1,"currency":"USD"}`: "payment_id",
		`{"payment_id":"p","amount":1,"currency":"USD"}`:                                               "order_id",
		`{"payment_id":"p","order_id":"o","currency":"USD"}`:                                           "amount",
		`{"payment_id":"p","order_id":"o","amount":-1,"currency":"USD"}`:                               "amount",
		`{"payment_id":"p","order_id":"o","amount":1.99,"currency":"USD"}`:                             "amount",
		`{"payment_id":"p","order_id":"o","amount":1}`:                                                 "currency",
	} {
		wantInvalid(t, body, field, a.Notify(body))
	}
	a.Notify(strings.Repeat(" ", 4097)).Want(t, "413 too_large")
	a.As("ann", "DELETE", "/v1/sales/s", "").Want(t, "405 method_not_allowed")
	a.As("ann", "GET", "/admin/v1/sales", "").Want(t, "404 route_not_found")
	servertest.Equal(t, "orders and refunds",
		a.db.Value("SELECT (SELECT COUNT(*) FROM orders) + COUNT(*) FROM payments"), "0")

	a.Buy("s", "bob", "", `{"sku":"x2","metadata":null}`).Want(t, "201") // as a nil map is written

	// As an editor saves it, and as large as it may be.
	body := "\uFEFF{\r\n\t\"sku\": \"x1\", \"metadata\": {\"a\": \"%s\"}\r\n}\r\n"
	a.Buy("s", "ann", strings.Repeat("k", 255), fmt.Sprintf(body, strings.Repeat("'", 4096-len(body)+2))).Want(t, "201")
}

func TestSalesThatMakeNoSenseAreRefused(t *testing.T) {
	t.Parallel()
	a := start(t)
	a.db.Create("s", sale.Edit{StartsAt: new(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))})
	stored := func() string { return strings.Split(a.Admin("GET", "/sales", "").Body, "server_time")[0] }
	before := stored()

	const item = `"items":[{"sku":"x","price":1,"stock":1}]`
	rule := func(fields string) string { return `"limits":[{"level":"ip","window":"1s",` + fields + `}]` }
	for terms, field := range map[string]string{
		`"starts_at":"2030-01-02T00:00:00Z","ends_at":"2030-01-01T00:00:00Z"`: "ends_at",
		`"ends_at":"2020-01-01T00:00:00Z"`:                                    "ends_at",
		`"starts_at":"2030-01-01T00:00:00"`:                                   "starts_at",
		`"starts_at":"9999-12-31T23:00:00-08:00"`:                             "starts_at",
		`"starts_at":1893456000`:                                              "starts_at",
		`"name":" "`:                                                          "name",
		`"name":"` + strings.Repeat("n", 256) + `"`:                           "name",
		`"paused":null`:                                                       "paused",
		`"paused":"yes"`:                                                      "paused",
		`"payment_window":"999ms"`:                                            "payment_window",
		`"payment_window":"169h"`:                                             "payment_window",
		`"payment_window":900`:                                                "payment_window",
		`"payment_grace":"-1s"`:                                               "payment_grace",
		`"payment_grace":"2562047h"`:                                          "payment_grace",
		`"payment_grace":"1d"`:                                                "payment_grace",
		`"per_buyer_limit":0`:                                                 "per_buyer_limit",
		`"per_buyer_limit":101`:                                               "per_buyer_limit",
		`"max_lapsed_orders":0`:                                               "max_lapsed_orders",
		`"max_lapsed_orders":4294967297`:                                      "max_lapsed_orders",
		`"stock":5`:                                                           "stock",
		`"limits":null`:                                                       "limits",
		`"limits":[` + list(13, `{"level":"ip","algorithm":"fixed_window","limit":%d,"window":"1s"}`) + `]`: "limits",
		`"limits":[{"level":"planet"}]`:                                  "limits[0].level",
		`"limits":[{"level":"ip","algorithm":"fixed_window","limit":1}]`: "limits[0].window",
		rule(`"algorithm":"magic","limit":1`):                            "limits[0].algorithm",
		rule(`"algorithm":"fixed_window","limit":0`):                     "limits[0].limit",
		rule(`"algorithm":"fixed_window","limit":9223372036854775807`):   "limits[0].limit",
		rule(`"algorithm":"sliding_log","limit":10001`):                  "limits[0].limit",
		rule(`"algorithm":"leaky_bucket","limit":1,"burst":4`):           "limits[0].burst",
		rule(`"algorithm":"token_bucket","limit":1,"burst":-1`):          "limits[0].burst",
		rule(`"algorithm":"token_bucket","limit":1,"route":"pay"`):       "limits[0].route",
	} {
		wantInvalid(t, terms, field, a.Admin("POST", "/sales", `{"id":"new","currency":"USD",`+item+`,`+terms+`}`))
		wantInvalid(t, terms, field, a.Admin("PATCH", "/sales/s", `{`+terms+`}`))
	}
	for items, field := range map[string]string{
		``: "items",
		list(201, `{"sku":"%d","price":1,"stock":1}`):                     "items",
		`{"price":1,"stock":1}`:                                           "items[0].sku",
		`{"sku":"x","price":1,"stock":1},{"sku":"x","price":2,"stock":2}`: "items[1].sku",
		`{"sku":"x","stock":1}`:                                           "items[0].price",
		`{"sku":"x","price":-1,"stock":1}`:                                "items[0].price",
		`{"sku":"x","price":199.00,"stock":1}`:                            "items[0].price",
		`{"sku":"x","price":92233720368547759,"stock":1}`:                 "items[0].price",
		`{"sku":"x","price":1}`:                                           "items[0].stock",
		`{"sku":"x","price":1,"stock":-1}`:                                "items[0].stock",
		`{"sku":"x","price":1,"stock":9223372036854775807}`:               "items[0].stock",
	} {
		wantInvalid(t, items, field, a.Admin("POST", "/sales", `{"id":"new","currency":"USD","items":[`+items+`]}`))
	}
	for head, field := range map[string]string{
		`"currency":"USD"`:            "id",
		`"id":"Big","currency":"USD"`: "id",
		`"id":"a\n","currency":"USD"`: "id",
		`"id":"a"`:                    "currency",
		`"id":"a","currency":"$"`:     "currency",
	} {
		wantInvalid(t, head, field, a.Admin("POST", "/sales", `{`+head+`,`+item+`}`))
	}
	for _, field := range []string{"items", "id", "currency", "drill"} {
		wantInvalid(t, field, field, a.Admin("PATCH", "/sales/s", `{"`+field+`":[]}`))
	}
	for body, field := range map[string]string{
		`{"sku":"x"}`: "quantity",
		`{"sku":"x","quantity":9223372036854775807}`: "quantity",
		`{"sku":"x","quantity":1000000000000}`:       "quantity",
	} {
		wantInvalid(t, body, field, a.Admin("POST", "/sales/s/restock", body, "Idempotency-Key", "k"))
	}
	wantInvalid(t, "null is not all", "ids", a.Admin("POST", "/dead-letters/replay", `{"ids":null}`))
	wantInvalid(t, "no key", "Idempotency-Key", a.Admin("POST", "/sales/s/restock", `{"sku":"x","quantity":1}`))
	wantInvalid(t, "backwards", "by", a.Admin("POST", "/sales/s/extend", `{"by":"-1h"}`, "Idempotency-Key", "k"))
	for query, field := range map[string]string{
		"limit=0": "limit", "limit=1001": "limit", "status=open": "status",
		"cursor=!": "cursor", "cursor=eHl6": "cursor", "staus=paid": "staus",
	} {
		wantInvalid(t, query, field, a.Admin("GET", "/sales/s/orders?"+query, ""))
	}
	a.Admin("POST", "/sales", `{"id":"s","currency":"USD",`+item+`}`).Want(t, "409 sale_exists")
	a.Admin("POST", "/sales", strings.Repeat(" ", 1<<20+1)).Want(t, "413 too_large")
	servertest.Equal(t, "sales", stored(), before)
	servertest.Equal(t, "sales", a.db.Value("SELECT COUNT(*) FROM sales"), "1")
}
