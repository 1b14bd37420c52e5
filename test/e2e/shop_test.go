package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

var asJSON = []string{"Content-Type", "application/json"}

func TestServeHasNoStandInsAndNoLabelFromARequest(t *testing.T) {
	t.Parallel()
	a := rig.New(t).Start()
	a.CreateSale("s", 1)
	for _, url := range []string{a.URL, a.AdminURL} {
		for _, path := range []string{"/demo/login", "/demo/pay", "/demo/crowd"} {
			a.Send("POST", url+path, `{"buyer":"ann","sale":"s"}`,
				append(asJSON, "Authorization", "Bearer "+rig.AdminToken)...).Want(t, "404 route_not_found")
		}
		a.Send("GET", url+"/assets/shop.js", "").Want(t, "404 route_not_found")
	}
	a.Send("GET", a.URL, "").Want(t, "404 route_not_found")
	script := a.Send("GET", a.AdminURL+"/assets/console.js", "").Want(t, "200")
	a.Send("GET", a.AdminURL+"/assets/console.js", "", "If-None-Match", script.Header.Get("ETag")).Want(t, "304")

	a.Send("MARKER", a.URL+"/v1/sales/marker", "").Want(t, "405 method_not_allowed")
	a.Buy("marker", "marker", "marker", "").Want(t, "404 sale_not_found")
	a.Buy("s", "marker", "marker", `{"sku":"marker"}`).Want(t, "404 item_not_found")
	equal(t, "a label from a request",
		strings.Contains(strings.ToLower(a.Send("GET", a.AdminURL+"/metrics", "").Body), "marker"), false)
}

// checkDemoPages follows the addresses that a running demo has printed.
func checkDemoPages(t *testing.T, demo *rig.Instance) {
	t.Helper()
	printed := regexp.MustCompile(`(?s)(http://\S+).*?(http://[^/]+)/#\S+token=(\S+)`).FindStringSubmatch(demo.Output())
	storefront, console, token := printed[1], printed[2], printed[3]
	for url, want := range map[string]string{storefront: "Flash Shop", console + "/assets/settings.js": `"demo":true`} {
		equal(t, url+" has "+want, strings.Contains(demo.Send("GET", url, "").Body, want), true)
	}
	demo.Send("POST", console+"/demo/crowd", `{"sale":"spring-drop"}`, asJSON...).Want(t, "401 unauthenticated")
	demo.Send("POST", console+"/demo/crowd", `{"sale":"spring-drop"}`,
		append(asJSON, "Authorization", "Bearer "+token)...).Want(t, "202")
	eventually(t, 15*time.Second, func() error {
		live := rig.Decode[rig.Live](t,
			demo.Send("GET", console+"/admin/v1/sales/spring-drop/live", "", "Authorization", "Bearer "+token))
		if live.Funnel["committed"] < 10 {
			return fmt.Errorf("the funnel is %v", live.Funnel)
		}
		return nil
	})
}

func TestCORSLetsAPageReadTheLimitsAndTheClock(t *testing.T) {
	t.Parallel()
	const origin = "https://shop.example"
	a := rig.New(t).Start("SECKILL_CORS_ORIGINS=" + origin)
	a.CreateSale("s", 1, `"limits":[`+limit("buyer", "sliding_log", 1, "")+`]`)
	for _, want := range []string{"201", "429 rate_limited"} {
		header := a.As("ann", "POST", "/v1/sales/s/orders", "",
			"Origin", origin, "Idempotency-Key", "k").Want(t, want).Header
		equal(t, want, []string{
			header.Get("Access-Control-Allow-Origin"),
			header.Get("Cache-Control"), strings.ToLower(header.Get("Access-Control-Expose-Headers")),
		},
			[]string{
				origin,
				"no-store", "age, date, etag, retry-after, x-ratelimit-limit, x-ratelimit-remaining, x-ratelimit-reset",
			})
	}
}

func TestShopWaitsForItsDeploymentAndKeepsItsSale(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start()
	a.CreateSale("spring-drop", 1)
	adminURL, port := a.AdminURL, must(servers.FreePort())(t)
	link := servertest.Relayed(t, &adminURL)
	link.Cut()
	settings := []string{"SECKILL_SHOP_LISTEN=127.0.0.1:" +
		port, "SECKILL_URL=" + a.URL, "SECKILL_ADMIN_URL=" + adminURL,
		"SECKILL_PAYMENT_SECRET=" + rig.PaymentSecret + ", whsec_YW4tb2xkLXNlY3JldC1pbi1yb3RhdGlvbg=="}
	shop := rig.NewInstance(t, d.Spawn(settings, "demo", "shop"), "http://127.0.0.1:"+port, "")
	get := func(path string) func() rig.Answer {
		return func() rig.Answer { return shop.Send("GET", shop.URL+path, "") }
	}
	await(t, 20*time.Second, "200", get("/healthz"))
	get("/readyz")().Want(t, "503 unavailable")
	link.Mend()
	await(t, 20*time.Second, "200", get("/readyz"))
	equal(t, "the sale that was there", a.Item("spring-drop"), rig.Item{Stock: 1, Available: 1})

	shop.Send("POST", shop.URL+"/demo/login", `{"buyer":"ann"}`,
		"Content-Type", "text/plain").Want(t, "400 invalid_request")
	shop.Send("POST", shop.URL+"/demo/login", `{"buyer":""}`, asJSON...).Want(t, "400 invalid_request")
	body := `{"order_id":"` + shop.Buy("spring-drop", "ann", "", "").Want(t, "201").Order(t).ID + `"}`
	shop.As("bob", "POST", "/demo/pay", body, asJSON...).Want(t, "404 order_not_found")
	for range 2 {
		equal(t, "payment",
			rig.Decode[rig.Payment](t, shop.As("ann", "POST", "/demo/pay", body, asJSON...)).Result, "paid")
	}
	shop.Send("POST", shop.URL+"/demo/crowd", `{"sale":"none"}`, asJSON...).Want(t, "404 sale_not_found")
	shop.Send("POST", shop.URL+"/demo/crowd", `{"sale":"vinyl"}`, asJSON...).Want(t, "202")
	shop.Send("POST", shop.URL+"/demo/crowd", `{"sale":"vinyl"}`, asJSON...).Want(t, "409 crowd_under_way")
	eventually(t, 10*time.Second, func() error {
		if len(a.AwaitFunnel("vinyl", counts{"committed": 0}).Buyers) == 0 {
			return errors.New("the crowd has not been refused")
		}
		return nil
	})
	stopGracefully(t, shop)

	for _, setting := range []string{
		"URL=shop.example", "ADMIN_URL=127.0.0.1:1", "ADMIN_TOKEN=",
		"JWT_SECRET=short", "PAYMENT_SECRET=x", "SHOP_LISTEN=80",
	} {
		name, _, _ := strings.Cut(setting, "=")
		wantExit(t, d, 2, "SECKILL_"+name, append(settings, "SECKILL_"+setting), "demo", "shop")
	}
	wantExit(t, d, 1, "SECKILL_ADMIN_TOKEN",
		append(settings, "SECKILL_ADMIN_TOKEN=not-the-admin-token"), "demo", "shop")
}
