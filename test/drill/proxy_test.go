package drill

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// through puts a TLS proxy before a listener. edit may change each answer, which then goes out in chunks.
func through(t *testing.T, listener string, edit func(response *http.Response, body string) string) string {
	target, err := url.Parse(listener)
	servertest.Check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		response.Header.Del("Content-Length")
		response.ContentLength, response.Body = -1, io.NopCloser(strings.NewReader(edit(response, string(body))))
		return err
	}
	server := httptest.NewTLSServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

// trust is the setting that makes the drill accept those proxies, which share a certificate.
func trust(t *testing.T) []string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return []string{"SSL_CERT_FILE=" +
		file(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))}
}

// The checker's own tests plant one lie of every kind. These show that lies reach it from the wire.
func TestLiesOnTheWireAreExit1WithTheirOrders(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start()
	var (
		hidden, doubled atomic.Value
		paid            = func(order rig.Order) bool { return order.Status == "paid" }
	)
	public := through(t, a.URL, func(response *http.Response, body string) string {
		if response.StatusCode == http.StatusOK && response.Request.Header.Get("Idempotency-Key") != "" {
			response.StatusCode = http.StatusConflict
			return `{"code":"sold_out"}`
		}
		return strings.Replace(body, `"status":"pending"`, `"status":"expired"`, 1)
	})
	admin := through(t, a.AdminURL, func(response *http.Response, body string) string {
		var page struct{ Orders []rig.Order }
		if _ = json.Unmarshal([]byte(body), &page); len(page.Orders) > 0 {
			id := page.Orders[slices.IndexFunc(page.Orders, paid)].ID
			hidden.Store(id)
			return strings.Replace(body, id, "<b>another</b>", 1)
		}
		if strings.HasSuffix(response.Request.URL.Path, "/refunds") {
			return `{"refunds":[]}`
		}
		return body
	})
	dispatch := through(t, d.StartDispatch().URL, func(_ *http.Response, body string) string {
		var page struct{ Shipments []rig.Shipment }
		if _ = json.Unmarshal([]byte(body), &page); len(page.Shipments) < 2 {
			return body
		}
		id := page.Shipments[len(page.Shipments)-1].OrderID
		doubled.Store(id)
		return strings.Replace(body, "[", fmt.Sprintf(`[{"order_id":%q,"drill":true},`, id), 1)
	})
	report := file(t, "")
	result := d.Drill(trust(t), load(public, admin, "--dispatch-url="+dispatch, "--report="+report)...)

	found := map[string][]string{}
	for _, promise := range result.Promises {
		for _, breach := range promise.Breaches {
			found[promise.Promise+" "+breach.Kind] = breach.Concerns
		}
	}
	for kind, id := range map[string]any{
		"P2 order_lost": hidden.Load(), "P6 shipped_twice": doubled.Load(),
		"P4 winner_refused": result.Sale, "P5 expired_early": result.Sale, "P5 payment_lost": result.Sale,
	} {
		contains(t, kind+fmt.Sprint(found[kind]), fmt.Sprint(id))
	}
	page, err := os.ReadFile(report)
	if result.Exit != 1 || result.OK || !bytes.Contains(page, []byte("&lt;b&gt;another")) {
		t.Errorf("exit %d, ok %v, or the page lacks the order's id as text: %v", result.Exit, result.OK, err)
	}
}

func TestProxyThatRefusesOrLosesAnswersBreaksNoPromise(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start()
	var answers atomic.Int64
	public := through(t, a.URL, func(response *http.Response, body string) string {
		switch n := answers.Add(1); {
		case n%10 == 0 && response.StatusCode == http.StatusCreated:
			response.StatusCode = http.StatusBadGateway
		case n%5 == 0 && response.StatusCode == http.StatusConflict &&
			!strings.Contains(body, "paused"): // that is the drill's probe
			response.StatusCode = http.StatusTooManyRequests
		default:
			return body
		}
		return "<html>"
	})
	result := d.Drill(trust(t), load(public, a.AdminURL)...).Passed(t)
	contains(t, result.NoCapacity, "a proxy")
	if result.Capacity != nil || result.Answers["http_502"] == 0 || result.Checked.Orders <= result.Answers["created"] {
		t.Errorf("%+v", result)
	}
}
