package browser

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/seckill-go/seckill/test/rig"
)

const (
	desktop = 1280
	phone   = 360
	markup  = `<img src=x onerror=alert(1)>&amp;"'`
)

func TestStorefront(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	in := d.Start()
	address := startShop(t, d, in)
	for name, test := range map[string]func(*testing.T, storefront){
		"BuysAndPaysByKeyboard":        buysAndPaysByKeyboard,
		"ResellsWhatExpires":           resellsWhatExpires,
		"NeverBuysTwice":               neverBuysTwice,
		"CountsDownByTheServersClock":  countsDownByTheServersClock,
		"SaysWhyItRefuses":             saysWhyItRefuses,
		"ShowsMarkupAsTextOnBothPages": showsMarkupAsText,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, storefront{rig.NewInstance(t, in.Process, in.URL, in.AdminURL), address})
		})
	}
}

type storefront struct {
	*rig.Instance
	address *url.URL
}

func (s storefront) page(sale string) string { return s.address.String() + "/?sale=" + sale }

// behind is the storefront behind a proxy that the test controls.
func (s storefront) behind(
	t *testing.T, proxy func(w http.ResponseWriter, r *http.Request, shop http.Handler),
) storefront {
	shop := httputil.NewSingleHostReverseProxy(s.address)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxy(w, r, shop) }))
	t.Cleanup(server.Close)
	s.address, _ = url.Parse(server.URL)
	return s
}

func (s storefront) wantOrders(t *testing.T, sale, want string) {
	t.Helper()
	var statuses []string
	for _, order := range s.Orders(sale) {
		statuses = append(statuses, order.Status)
	}
	if got := strings.Join(statuses, " "); got != want {
		t.Fatalf("the orders are %q, want %q", got, want)
	}
}

func buysAndPaysByKeyboard(t *testing.T, s storefront) {
	s.CreateSale("keys", 2)
	page := newTab(t, phone).open(s.page("keys"))
	page.sees("2 of 2 left", "Buy now · $1.00")
	for range 20 {
		if id, _ := chromedp.Run(page.ctx, chromedp.Evaluate[string]("document.activeElement.id")); id != "buy" {
			page.do(chromedp.KeyEvent(kb.Tab))
		}
	}
	page.do(chromedp.KeyEvent(kb.Enter))
	page.sees("Reserved for you", "14:5", "1 of 2 left 1 awaiting payment")
	page.do(chromedp.KeyEvent(kb.Enter)) // a second press must not pay
	s.wantOrders(t, "keys", "pending")
	page.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	page.sees("It's yours", "1 sold")
	page.do(chromedp.Reload())
	page.sees("1 × X · $1.00", "Paid", "You have reached the limit")
	s.wantOrders(t, "keys", "paid")
}

func resellsWhatExpires(t *testing.T, s storefront) {
	s.CreateSale("resale", 1, `"payment_window":"5s","payment_grace":"0s"`)
	first, second := newTab(t, desktop).open(s.page("resale")), newTab(t, phone).open(s.page("resale"))
	second.sees("1 of 1 left")
	first.press("Buy now")
	second.sees("Sold out, but some may come back")
	s.Admin("PATCH", "/sales/resale", `{"payment_window":"1h"}`).Want(t, "200")
	first.sees("Time ran out", "Expired")
	second.press("Buy now", "Pay $1.00")
	second.sees("It's yours")
	first.sees("Sold out. Every one has been paid for.")
	s.wantOrders(t, "resale", "expired paid")
}

// The cap here is 10, so only the page's keys stand between a buyer and a second order.
func neverBuysTwice(t *testing.T, s storefront) {
	s.CreateSale("twice", 10, `"per_buyer_limit":10`)
	var purchases atomic.Int64
	stalled := make(chan func() int, 1)
	page := newTab(t, desktop).open(s.behind(t, func(w http.ResponseWriter, r *http.Request, shop http.Handler) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/orders") {
			shop.ServeHTTP(w, r)
			return
		}
		switch purchases.Add(1) {
		case 2: // its answer is lost
			shop.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		case 4: // it is still on its way when the buyer reloads
			body, _ := io.ReadAll(r.Body)
			late, answer := r.Clone(context.Background()), httptest.NewRecorder()
			late.Body = io.NopCloser(bytes.NewReader(body))
			stalled <- func() int { shop.ServeHTTP(answer, late); return answer.Code }
			<-r.Context().Done()
		default:
			shop.ServeHTTP(w, r)
		}
	}).page("twice"))

	page.press("Buy now")
	x, y := page.locate("Pay") // where the second click of a double click may land
	page.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	page.press("Cancel order")
	page.sees("Your order is cancelled")

	x, y = page.locate("Buy now")
	page.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	page.press("Pay")
	page.sees("It's yours")

	page.press("Buy now")
	arrive := <-stalled
	page.do(chromedp.Reload())
	page.press("Buy now")
	page.sees("Reserved for you")
	if status := arrive(); status != http.StatusOK {
		t.Errorf("the stalled purchase got %d", status)
	}
	s.wantOrders(t, "twice", "cancelled paid pending")
}

func countsDownByTheServersClock(t *testing.T, s storefront) {
	const kept = 10 * time.Minute
	s.CreateSale("later", 1, fmt.Sprintf(`"starts_at":%q`, time.Now().Add(49*time.Hour).Format(time.RFC3339)))
	// A cache either says how long it has kept an answer, or has renewed the headers of an old body.
	var renewed atomic.Bool
	cached := s.behind(t, func(w http.ResponseWriter, r *http.Request, shop http.Handler) {
		answer, then := httptest.NewRecorder(), time.Now().Add(-kept).UTC()
		shop.ServeHTTP(answer, r)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		if !renewed.Load() {
			w.Header().Set("Date", then.Format(http.TimeFormat))
			w.Header().Set("Age", fmt.Sprint(kept.Seconds()))
		}
		body := regexp.MustCompile(`"server_time":"[^"]*"`).
			ReplaceAllString(answer.Body.String(), `"server_time":"`+then.Format(time.RFC3339Nano)+`"`)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, `"state":"open"`, `"state":"scheduled"`))
	})
	page := newTab(t, phone)
	for _, mode := range []bool{false, true} {
		renewed.Store(mode)
		page.open(cached.page("later"))
		// a device whose clock is wrong
		page.await(`Date = class extends Date { constructor(at = 0) { super(at) } static now = () => 0 }`)
		page.sees("Opens in 02 days 00 hours 59 minutes", "The sale has not started")
	}
	s.Admin("PATCH", "/sales/later",
		fmt.Sprintf(`{"starts_at":%q}`, time.Now().Add(2*time.Second).Format(time.RFC3339Nano))).Want(t, "200")
	page.sees("On sale now") // though the cache still says that it is scheduled
}

func saysWhyItRefuses(t *testing.T, s storefront) {
	s.Admin("POST", "/sales", `{"id":"words","currency":"IQD","paused":true,"per_buyer_limit":3,"max_lapsed_orders":1,
		"items":[{"sku":"a","price":1,"stock":5},{"sku":"b","name":"Blue","price":1500,"stock":1}]}`).Want(t, "201")
	edit := func(terms string) { s.Admin("PATCH", "/sales/words", terms).Want(t, "200") }
	page := newTab(t, desktop).open(s.page("none"))
	page.sees("There is no such sale")
	page.open(s.page("words")).sees("The sale is paused", "IQD 1.500")

	edit(`{"paused":false,"limits":[{"level":"buyer","algorithm":"sliding_log","limit":1,"window":"1h"}]}`)
	page.press("Blue")
	page.fill("#quantity", "2")
	page.press("Buy now · IQD")
	page.sees("There are not that many left")
	page.fill("#quantity", "1")
	page.press("Buy now", "Cancel order")
	page.sees("Too many of your orders expired or were cancelled")
	edit(`{"max_lapsed_orders":2}`)
	page.press("Buy now")
	page.sees("You are going a little fast. Try again in 3")
	edit(fmt.Sprintf(`{"ends_at":%q}`, time.Now().Format(time.RFC3339Nano)))
	page.sees("The sale has ended")
}

func showsMarkupAsText(t *testing.T, s storefront) {
	s.Admin("POST", "/sales",
		fmt.Sprintf(`{"id":"markup","name":%q,"currency":"USD","items":[{"sku":%q,"name":%q,"price":1,"stock":5}]}`,
			"sale"+markup, "sku"+markup, "item"+markup)).Want(t, "201")
	page := newTab(t, phone).open(s.page("markup"))
	page.press("guest-")
	page.fill("#buyer", "buyer"+markup)
	page.press("Sign in", "Buy now")
	page.sees("sale"+markup, "1 × item"+markup, "buyer"+markup)
	s.Buy("markup", "buyer"+markup, "", "").Want(t, "409 limit_reached")
	s.Notify(fmt.Sprintf(`{"payment_id":%q,"order_id":%q,"amount":1,"currency":"USD"}`, "pay"+markup, "order"+markup)).
		Want(t, "200")

	page.open(s.AdminURL + "/#/sales/markup?token=" + rig.AdminToken)
	page.sees("sale"+markup, "item"+markup, "sku"+markup, "buyer"+markup)
	page.await(`location.hash === "#/sales/markup"`)
	page.press("Orders", "markup.1.")
	page.sees("Deadline", "buyer"+markup, "sku"+markup)
	page.press("Refunds due")
	page.sees("pay"+markup, "order"+markup)
	page.press("Sales")
	page.sees("New sale", "sale"+markup)
	for _, address := range []string{s.page("markup"), s.AdminURL} {
		policy := s.Send("GET", address, "").Want(t, "200").Header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") ||
			!strings.Contains(policy, "trusted-types 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("the policy of %s is %q", address, policy)
		}
	}
}
