package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

func TestSaleReadsBackWithItsDefaults(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	created := a.Admin("POST", "/sales",
		`{"id":"s","name":"秒杀 🎉 <b>","currency":"usd","starts_at":"2030-03-01T10:00:00+08:00",
		"items":[`+list(200, `{"sku":"%d","price":10000000000000,"stock":1000000000000}`)+`]}`).Want(t, "201")
	public := b.Send("GET", b.URL+"/v1/sales/s", "").Want(t, "200")
	for _, answer := range []rig.Answer{created, b.Admin("GET", "/sales/s", ""), public} {
		servertest.Contains(t, answer.Body,
			`"name":"秒杀 🎉 <b>"`, `"currency":"USD"`, `"starts_at":"2030-03-01T02:00:00Z"`,
			`"payment_window":"15m"`, `"payment_grace":"30s"`,
			`"per_buyer_limit":1`, `"max_lapsed_orders":3`, `"drill":false`,
			`"state":"scheduled"`, `"available":1000000000000,"held":0,"sold":0`,
		)
		if skew := time.Since(rig.Decode[rig.Sale](t, answer).ServerTime); skew.Abs() > 5*time.Second {
			t.Errorf("server_time is off by %v", skew)
		}
	}
	equal(t, "default limits", len(rig.Decode[rig.Sale](t, created).Limits), 6)
	equal(t, "limits are public", strings.Contains(public.Body, "limits"), false)

	a.Admin("PATCH", "/sales/s", `{"starts_at":"2020-01-01T00:00:00Z","per_buyer_limit":100}`).Want(t, "200")
	equal(t, "the largest amount",
		b.Buy("s", "ann", "k", `{"sku":"200","quantity":100}`).Want(t, "201").Order(t).Amount, 1e15)
}

func TestPublicReadsAreCachedAndFresh(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a, b := d.Start(), d.Start("SECKILL_CORS_ORIGINS=https://shop.example/")
	equal(t, "no sales", b.Send("GET", b.URL+"/v1/sales", "").Body, `{"sales":[]}`+"\n")
	a.CreateSale("drill", 1, `"drill":true`)
	a.CreateSale("s", 5)
	a.CreateSale("t", 5)
	listed := rig.Decode[rig.Page](t, b.Send("GET", b.URL+"/v1/sales", "")).Sales
	if len(listed) != 2 || listed[0].ID != "s" || listed[1].State != "open" {
		t.Errorf("listed %+v", listed)
	}

	first := a.Send("GET", a.URL+"/v1/sales/s", "")
	equal(t, "Cache-Control", first.Header.Get("Cache-Control"), "public, max-age=1")
	read := func() rig.Answer {
		return b.Send("GET", b.URL+"/v1/sales/s", "", "If-None-Match", first.Header.Get("ETag"))
	}
	began, loads := time.Now(), rig.Metric(`seckill_mysql_reads_total{of="page"}`, a, b)
	equal(t, "unchanged", stream(300, 8, both(b, b), func(*rig.Instance, int) rig.Answer {
		return read()
	}), counts{"304": 300})
	loads = rig.Metric(`seckill_mysql_reads_total{of="page"}`, a, b) - loads
	if loads > 1+3*time.Since(began).Seconds() {
		t.Errorf("300 reads in %v made %v loads", time.Since(began), loads)
	}
	equal(t, "an order's Cache-Control", a.Buy("s", "ann", "", "").Header.Get("Cache-Control"), "no-store")
	equal(t, "item", rig.Decode[rig.Sale](t, await(t, time.Second, "200", read)).Items[0],
		rig.Item{Stock: 5, Available: 4, Held: 1})

	allowed := func(in *rig.Instance, origin string) string {
		return in.Send("OPTIONS", in.URL+"/v1/sales/s/orders", "",
			"Origin", origin, "Access-Control-Request-Method", "POST",
			"Access-Control-Request-Headers", "authorization,idempotency-key").Header.Get("Access-Control-Allow-Origin")
	}
	equal(t, "origins", []string{
		allowed(b, "https://shop.example"), allowed(b, "https://other.example"), allowed(a, "https://shop.example"),
	},
		[]string{"https://shop.example", "", ""})
}

func TestEditingASaleLeavesItsStockAlone(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 2)
	equal(t, "available", a.Item("s").Available, 2)
	b.Buy("s", "ann", "", "").Want(t, "201")
	edited := rig.Decode[rig.Sale](t, a.Admin("PATCH", "/sales/s", `{"name":"New"}`).Want(t, "200"))
	equal(t, "sale", []any{edited.Name, edited.Items[0], len(edited.Limits)},
		[]any{"New", rig.Item{Stock: 2, Available: 1, Held: 1}, 6})
	a.Admin("PATCH", "/sales/s", `{"items":[{"sku":"x","stock":2}]}`).Want(t, "400 invalid_request")
	equal(t, "available", b.Item("s").Available, 1)
}

func TestRestockRunsOnceForAKey(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 1)
	a.Buy("s", "ann", "", "").Want(t, "201")
	restock := func(in *rig.Instance, key, sku string, quantity int) rig.Answer {
		return in.Admin("POST", "/sales/s/restock",
			fmt.Sprintf(`{"sku":%q,"quantity":%d}`, sku, quantity), "Idempotency-Key", key)
	}
	equal(t, "answers", tally(race(10, both(a, b), func(in *rig.Instance, _ int) rig.Answer {
		return restock(in, "k", "x", 5)
	})), counts{"200": 10})
	restock(a, "k", "x", 6).Want(t, "422 idempotency_key_reused")
	restock(a, "l", "y", 6).Want(t, "404 item_not_found")
	restock(a, "l", "x", -6).Want(t, "409 not_enough_stock")
	restock(b, "l", "x", -2).Want(t, "200")
	equal(t, "item", a.Item("s"), rig.Item{Stock: 4, Available: 3, Held: 1})
	a.Audit("s")
}

func TestAdminListsOrdersByFilterAndPage(t *testing.T) {
	t.Parallel()
	a := rig.New(t).Start()
	a.CreateSale("s", 10)
	var orders []rig.Order
	for i := range 5 {
		orders = append(orders, a.Buy("s", buyer(i), "", "").Order(t))
	}
	orders[1] = a.Cancel(orders[1]).Order(t)
	page := func(query string) rig.Page {
		return rig.Decode[rig.Page](t, a.Admin("GET", "/sales/s/orders?"+query, "").Want(t, "200"))
	}
	first := page("status=pending&limit=2")
	equal(t, "first page", first.Orders, []rig.Order{orders[0], orders[2]})
	equal(t, "last page", page("status=pending&limit=2&cursor="+first.NextCursor), rig.Page{Orders: orders[3:]})
	equal(t, "by buyer", page("buyer=buyer-1"), rig.Page{Orders: orders[1:2]})

	for _, path := range []string{
		"/sales/none", "/sales/none/orders", "/sales/none/audit", "/refunds?sale=none", "/sales/%ff",
	} {
		a.Admin("GET", path, "").Want(t, "404 sale_not_found")
		a.Send("GET", a.AdminURL+"/admin/v1"+path, "", "Authorization",
			"Bearer "+rig.Token("ann")).Want(t, "401 unauthenticated")
	}
	a.Admin("PATCH", "/sales/none", "{}").Want(t, "404 sale_not_found")
	a.Admin("POST", "/orders/none.1.0123456789abcdef/cancel", "").Want(t, "404 order_not_found")
	a.Send("GET", a.AdminURL+"/debug/pprof/heap", "").Want(t, "401 unauthenticated")
	a.Send("GET", a.AdminURL+"/debug/pprof/heap", "", "Authorization", "Bearer "+rig.AdminToken).Want(t, "200")
}
