package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

type deadLetter struct{ ID, Queue, Reason, Body string }

func awaitDeadLetters(t *testing.T, in *rig.Instance, n int) (letters []deadLetter) {
	t.Helper()
	eventually(t, 20*time.Second, func() error {
		answer := in.Admin("GET", "/dead-letters", "")
		list := rig.Decode[struct {
			Letters []deadLetter `json:"dead_letters"`
			Total   int
		}](t, answer)
		if letters = list.Letters; answer.Status != 200 || len(letters) != n || list.Total != n {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("want %d dead letters, got %s", n, answer.Body)
		}
		return nil
	})
	return letters
}

// warehouse is a webhook that checks signatures, and answers as answer says.
type warehouse struct {
	settings []string
	mu       sync.Mutex
	posts    map[string][]rig.Shipment // by buyer
}

func newWarehouse(t *testing.T, answer func(*http.Request, rig.Shipment) int) *warehouse {
	h := &warehouse{posts: map[string][]rig.Shipment{}}
	verifier := must(webhooks.NewWebhook(rig.PaymentSecret))(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var shipment rig.Shipment
		body, _ := io.ReadAll(r.Body)
		err := errors.Join(verifier.Verify(body, r.Header), json.Unmarshal(body, &shipment))
		if err != nil || r.Header.Get("webhook-id") != shipment.ID {
			t.Errorf("the warehouse got %s %v %s: %v", r.Method, r.Header, body, err)
		}
		h.mu.Lock()
		h.posts[shipment.Buyer] = append(h.posts[shipment.Buyer], shipment)
		h.mu.Unlock()
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(answer(r, shipment))
	}))
	t.Cleanup(server.Close)
	h.settings = []string{
		"SECKILL_DISPATCH_WEBHOOK_URL=" + server.URL + "/?key=" + rig.AdminToken, // which must never be printed
		"SECKILL_DISPATCH_WEBHOOK_SECRET=whsec_YW4tb2xkLXNlY3JldC1pbi1yb3RhdGlvbg==," + rig.PaymentSecret,
	}
	return h
}

func (h *warehouse) await(t *testing.T, buyer string, n int) (posts []rig.Shipment) {
	t.Helper()
	eventually(t, 8*time.Second, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if posts = h.posts[buyer]; len(posts) < n {
			return fmt.Errorf("%s's shipment was posted %d times, want %d", buyer, len(posts), n)
		}
		return nil
	})
	return posts
}

func deliveries(state string) string {
	return "SELECT COUNT(*) FROM shipments WHERE delivery = '" + state + "'"
}

func TestWarehouseGetsEachShipmentUnderOneIDAndNoneHoldsUpAnother(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	house := newWarehouse(t, func(r *http.Request, s rig.Shipment) int {
		switch {
		case mended.Load():
		case s.Buyer == "slow":
			<-r.Context().Done()
		case s.Buyer == "refused":
			return http.StatusFound
		}
		return http.StatusNoContent
	})
	d, own := rig.New(t), rig.Unmigrated(t) // dispatch has a database of its own
	own.Namespace = d.Namespace
	a, dispatch := d.Start(), own.StartDispatch(house.settings...)
	a.CreateSale("s", 300)
	a.CreateSale("drill", 1, `"drill":true`)
	a.Pay("drill", a.Buy("drill", "robot", "", "").Order(t)).Want(t, "200")
	for _, who := range []string{"slow", "refused"} {
		a.Pay(who, a.Buy("s", who, "", `{"metadata":{"address":"<17>"}}`).Order(t)).Want(t, "200")
		equal(t, "metadata", house.await(t, who, 1)[0].Metadata, map[string]string{"address": "<17>"})
	}
	stream(200, 20, both(a, a), func(in *rig.Instance, i int) rig.Answer {
		return in.Pay(buyer(i), in.Buy("s", buyer(i), "", "").Order(t))
	})
	awaitRows(t, 8*time.Second, own, deliveries("delivered"), 200)
	equal(t, "shipments", len(a.AwaitShipments(dispatch, "s")), 202)
	drill := a.AwaitShipments(dispatch, "drill")[0]
	if !drill.Drill || drill.Delivery != "withheld" || len(house.await(t, "robot", 0)) > 0 {
		t.Errorf("the drill's shipment is %+v", drill)
	}

	// A day of failures parks a delivery, and a replay starts it again.
	house.await(t, "refused", 2)
	own.Exec("UPDATE shipments SET failing_since = NOW() - INTERVAL 2 DAY, " +
		"deliver_at = '2000-01-01' WHERE last_failure = 'it answered 302'")
	letter := awaitDeadLetters(t, a, 1)[0]
	if !strings.Contains(letter.Reason, "warehouse") || !strings.Contains(letter.Reason, "302") {
		t.Errorf("the reason is %q", letter.Reason)
	}
	awaitRows(t, 5*time.Second, own, deliveries("parked"), 1)
	mended.Store(true)
	stopGracefully(t, dispatch) // in the middle of the slow post
	own.StartDispatch(house.settings...)
	wantExit(t, d, 0, "Replayed 1 message", adminOf(a), "dead-letters", "replay")
	awaitRows(t, 10*time.Second, own, deliveries("delivered"), 202)
	for _, who := range []string{"slow", "refused"} {
		posts := house.await(t, who, 2)
		equal(t, "the last post", posts[len(posts)-1], posts[0])
	}
	equal(t, "posts of a shipment that was taken at once", len(house.await(t, buyer(7), 1)), 1)
}

func TestBadMessagesAreParkedAndAnOutageParksNothing(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a, dsn := d.Start(), d.DSN
	link := servertest.Relayed(t, &dsn)
	dispatch := d.StartDispatch("SECKILL_MYSQL_DSN=" + dsn)
	a.CreateSale("s", 10)
	a.Pay("first", a.Buy("s", "first", "", "").Order(t)).Want(t, "200")
	a.AwaitShipments(dispatch, "s")

	link.Cut()
	cut := time.Now()
	dispatch.Send("GET", dispatch.URL+"/readyz", "").Want(t, "503 unavailable")
	a.Pay("waits", a.Buy("s", "waits", "", "").Order(t)).Want(t, "200")
	broker := d.Broker()
	for _, body := range []string{
		"\xff\x1b[2Jnot JSON", `{"type":"order.paid","data":{}}`, strings.Repeat(" ", 100_000),
	} {
		check(t, broker.Publish(d.Namespace+".events", "order.paid", false, false, amqp.Publishing{Body: []byte(body)}))
	}
	unreadable := awaitDeadLetters(t, a, 3)
	output, _ := d.Run(adminOf(a), "dead-letters", "list")
	if !strings.Contains(output, "not an event in JSON") || !strings.Contains(output, "over 32 KiB") {
		t.Errorf("the list is:\n%s", output)
	}
	a.Admin("POST", "/dead-letters/discard", "").Want(t, "400 invalid_request")
	wantExit(t, d, 0, "Discarded 3", adminOf(a), "dead-letters",
		"discard", unreadable[0].ID, unreadable[1].ID, unreadable[2].ID)

	// Meanwhile, one that MySQL keeps rejecting goes through all its retries.
	d.Exec("ALTER TABLE shipments ADD CONSTRAINT stuck CHECK (order_id NOT LIKE 's.3.%')")
	time.Sleep(time.Until(cut.Add(6 * time.Second))) // longer than all of those
	awaitDeadLetters(t, a, 0)
	link.Mend()
	a.AwaitShipments(dispatch, "s")
	stuck, fine := a.Buy("s", "stuck", "", "").Order(t), a.Buy("s", "fine", "", "").Order(t)
	race(2, both(a, a), func(in *rig.Instance, i int) rig.Answer {
		return in.Pay(buyer(i), []rig.Order{stuck, fine}[i])
	})
	if letter := awaitDeadLetters(t, a, 1)[0]; letter.Queue != "dispatch" ||
		!strings.Contains(letter.Reason, "stuck") || !strings.Contains(letter.Body, stuck.ID) {
		t.Errorf("parked: %+v", letter)
	}
	equal(t, "shipments", len(dispatch.Shipments("")), 3)
	awaitMetric(t, 20*time.Second, `seckill_dead_letters{queue="dispatch"}`, 1, a)
	d.Exec("ALTER TABLE shipments DROP CONSTRAINT stuck")
	a.Admin("POST", "/dead-letters/replay", "").Want(t, "200")
	equal(t, "shipments", len(a.AwaitShipments(dispatch, "s")), 4)
	awaitMetric(t, 20*time.Second, "seckill_dispatch_units_shipped", 4, dispatch)
	awaitMetric(t, 20*time.Second, "seckill_units_sold", 4, a)
}

func TestDispatchNamesWhatItLacks(t *testing.T) {
	t.Parallel()
	d := rig.Unmigrated(t)
	for mention, setting := range map[string]string{
		"run `seckill-dispatch migrate`": "SECKILL_REDIS_URL=",
		"SECKILL_ADMIN_TOKEN":            "SECKILL_ADMIN_TOKEN=", "SECKILL_AMQP_URL": "SECKILL_AMQP_URL=",
		"SECKILL_DISPATCH_WEBHOOK_SECRET": "SECKILL_DISPATCH_WEBHOOK_URL=http://127.0.0.1:1",
		"SECKILL_DISPATCH_WEBHOOK_URL":    "SECKILL_DISPATCH_WEBHOOK_SECRET=" + rig.PaymentSecret,
	} {
		output, code := d.RunProgram("seckill-dispatch", []string{setting}, "serve")
		if code == 0 || !strings.Contains(output, mention) {
			t.Errorf("with %s, got %d: %s", setting, code, output)
		}
	}
	dispatch := d.StartDispatch()
	dispatch.Send("GET", dispatch.URL+"/v1/shipments", "").Want(t, "401 unauthenticated")
	dispatch.Send("GET", dispatch.URL+"/v1/shipments?sail=s", "",
		"Authorization", "Bearer "+rig.AdminToken).Want(t, "400 invalid_request")
}
