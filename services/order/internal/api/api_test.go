package api_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/admin"
	"github.com/seckill-go/seckill/services/order/internal/api"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/ordertest"
	"github.com/seckill-go/seckill/services/order/internal/outbox"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const secret = "the-one-secret-of-every-kind-in-these-tests"

// instance is the API in this process, on real Redis and MySQL.
type instance struct {
	t             *testing.T
	db            *ordertest.Fixture
	public, admin http.Handler
	signer        *webhooks.Webhook
}

func start(t *testing.T) *instance {
	in := &instance{t: t, db: ordertest.New(t)}
	redis := servertest.Redis(t, servertest.RedisURL(t))
	buying := flow.New(in.db.Ledger, redis, servertest.Namespace())
	t.Cleanup(buying.Close)
	buyers, err := identity.WithSecret(secret, identity.Audience{})
	servertest.Check(t, err)
	in.signer, err = webhooks.NewWebhookRaw([]byte(secret))
	servertest.Check(t, err)
	handlers, err := api.New(api.Config{
		Flow: buying, Admin: admin.New(outbox.Outbox{Ledger: in.db.Ledger}, buying.Funnel, redis),
		Buyers: buyers, Provider: identity.Provider{in.signer}, AdminToken: secret,
		Metrics: prometheus.NewRegistry(), Log: slog.New(slog.DiscardHandler),
	})
	servertest.Check(t, err)
	in.public, in.admin = handlers.PublicHandler(), handlers.AdminHandler()
	return in
}

type answer struct {
	status       int
	Header       http.Header
	Body         string
	Code, Detail string
}

func (a answer) String() string { return strings.TrimSpace(strconv.Itoa(a.status) + " " + a.Code) }

func (a answer) Want(t *testing.T, want string) answer {
	t.Helper()
	if a.String() != want {
		t.Fatalf("got %s, want %s: %s", a, want, a.Body)
	}
	return a
}

// send takes headers as names and values in turn.
func send(to http.Handler, method, path, body string, headers ...string) answer {
	request, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	to.ServeHTTP(w, request)
	got := answer{status: w.Code, Header: w.Header(), Body: w.Body.String()}
	_ = json.Unmarshal(w.Body.Bytes(), &got) // only a refusal has a code
	return got
}

func (in *instance) bearer(buyer string) string {
	token, err := identity.Mint(secret, identity.Audience{}, buyer, time.Hour)
	servertest.Check(in.t, err)
	return "Bearer " + token
}

func (in *instance) Admin(method, path, body string, headers ...string) answer {
	return send(in.admin, method, "/admin/v1"+path, body, append(headers, "Authorization", "Bearer "+secret)...)
}

func (in *instance) As(buyer, method, path, body string, headers ...string) answer {
	return send(in.public, method, path, body, append(headers, "Authorization", in.bearer(buyer))...)
}

func (in *instance) Buy(saleID, buyer, key, body string) answer {
	if key == "" {
		return in.As(buyer, "POST", "/v1/sales/"+saleID+"/orders", body)
	}
	return in.As(buyer, "POST", "/v1/sales/"+saleID+"/orders", body, "Idempotency-Key", key)
}

func (in *instance) Notify(body string) answer {
	now := time.Now()
	signature, err := in.signer.Sign("notice", now, []byte(body))
	servertest.Check(in.t, err)
	return send(in.public, "POST", "/v1/payments", body,
		"webhook-id", "notice", "webhook-timestamp", strconv.FormatInt(now.Unix(), 10), "webhook-signature", signature)
}

func TestCallerWhoHangsUpIsLetGoAtOnce(t *testing.T) {
	t.Parallel()
	a := start(t)
	a.db.Create("s", sale.Edit{})
	release := a.db.Lock("s")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	returned := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.AfterFunc(50*time.Millisecond, hangUp)
		a.public.ServeHTTP(w, r)
		close(returned)
	}))
	defer server.Close()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		server.URL+"/v1/sales/s/orders", strings.NewReader("{}"))
	servertest.Check(t, err)
	request.Header.Set("Authorization", a.bearer("ann"))
	if response, err := server.Client().Do(request); err == nil {
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		t.Fatalf("it was answered while the sale was held: %s", body)
	}
	select {
	case <-returned:
	case <-time.After(2 * time.Second): // its deadline is over twice that
		t.Error("the purchase still holds its place")
	}
	release()
	a.Buy("s", "bob", "", "").Want(t, "201")
	servertest.Equal(t, "buyers", a.db.Value("SELECT GROUP_CONCAT(buyer) FROM orders"), "bob")
}

func TestChangeLogHasTheWordsOfTheAPI(t *testing.T) {
	t.Parallel()
	a := start(t)
	a.db.Create("s", sale.Edit{})
	a.Admin("PATCH", "/sales/s", `{"payment_window":"5400s","limits":[],"ends_at":null}`).Want(t, "200")
	a.Admin("PATCH", "/sales/s", `{"ends_at":"2999-01-01 08:00:00+08:00"}`).Want(t, "200")
	a.Admin("PATCH", "/sales/s?dry_run=true", `{"paused":true}`).Want(t, "200")
	for range 2 {
		a.Admin("POST", "/sales/s/restock", `{"quantity":2}`, "Idempotency-Key", "k").Want(t, "200")
	}
	servertest.Equal(t, "log",
		a.db.Value("SELECT GROUP_CONCAT(content ORDER BY id SEPARATOR ' ') FROM changes WHERE id > 1"),
		`{"ends_at":null,"payment_window":"1h30m",`+
			`"limits":[]} {"ends_at":"2999-01-01T00:00:00Z"} {"sku":"x","quantity":2}`)
}

func TestDamagedMetadataCostsOnlyItself(t *testing.T) {
	t.Parallel()
	a := start(t)
	a.db.Create("s", sale.Edit{})
	order := a.db.Must("s", ordertest.Purchase("ann")).Order
	a.db.Exec("UPDATE orders SET metadata = '{'")
	a.Admin("POST", "/orders/"+order.ID.String()+"/cancel", "").Want(t, "200")
	for _, path := range []string{"/sales/s/orders", "/changes", "/sales/s/audit"} {
		if got := a.Admin("GET", path, "").Want(t, "200"); !strings.Contains(got.Body, order.ID.String()) {
			t.Errorf("%s does not name the order: %s", path, got.Body)
		}
	}
}

func TestPublicSaleChangesItsStateAndTagOnTime(t *testing.T) {
	t.Parallel()
	a := start(t)
	opens := a.db.Now().Add(time.Second)
	a.db.Create("s", sale.Edit{StartsAt: &opens})
	time.Sleep(time.Until(opens) - 300*time.Millisecond) // so that what is cached outlasts the opening
	before := send(a.public, "GET", "/v1/sales/s", "").Want(t, "200")
	wasEarly := time.Now().Before(opens)
	time.Sleep(time.Until(opens))
	after := send(a.public, "GET", "/v1/sales/s", "").Want(t, "200")
	if !strings.Contains(after.Body, `"state":"open"`) ||
		wasEarly && before.Header.Get("ETag") == after.Header.Get("ETag") {
		t.Errorf("before the opening %s, and after it %s", before.Body, after.Body)
	}
	send(a.public, "GET", "/v1/sales/s", "", "If-None-Match", after.Header.Get("ETag")).Want(t, "304")
}
