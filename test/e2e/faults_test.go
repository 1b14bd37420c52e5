package e2e

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

const rushStock = 20_000

// rush is buyers who keep coming, and retry by key until they know their fate.
type rush struct {
	t         *testing.T
	instances [2]atomic.Pointer[rig.Instance]
	stop      atomic.Bool
	buyers    sync.WaitGroup

	mu      sync.Mutex
	told    map[string]string // order ids, by buyer
	unknown counts            // answers that settled nothing
}

func startRush(t *testing.T, a, b *rig.Instance) *rush {
	a.CreateSale("rush", rushStock, `"per_buyer_limit":100`)
	r := &rush{t: t, told: map[string]string{}, unknown: counts{}}
	r.instances[0].Store(a)
	r.instances[1].Store(b)
	var next atomic.Int64
	for range 16 {
		r.buyers.Go(func() {
			for !r.stop.Load() {
				r.buy(int(next.Add(1)))
			}
		})
	}
	t.Cleanup(func() { r.stop.Store(true); r.buyers.Wait() })
	r.awaitSales()
	return r
}

func (r *rush) buy(n int) {
	for try := n; r.t.Context().Err() == nil; try++ {
		time.Sleep(20 * time.Millisecond)
		sent := time.Now()
		answer := r.instances[try%2].Load().Buy("rush", buyer(n), "key", "")
		if r.record(buyer(n), answer, time.Since(sent)) {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (r *rush) record(buyer string, answer rig.Answer, took time.Duration) (settled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch answer.Status {
	case 200, 201:
		r.told[buyer] = answer.Order(r.t).ID
		return true
	case 503:
		if took > 5*time.Second || answer.Header.Get("Retry-After") == "" {
			r.t.Errorf("a 503 took %v, with the headers %v", took, answer.Header)
		}
	case 0:
	default:
		r.t.Errorf("%s got %s", buyer, answer.Body)
	}
	r.unknown[answer.String()]++
	return false
}

// awaitSales waits for a hundred more orders.
func (r *rush) awaitSales() {
	r.t.Helper()
	sold := func() int {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.told)
	}
	before := sold()
	eventually(r.t, 10*time.Second, func() error {
		if n := sold() - before; n < 100 {
			return fmt.Errorf("only %d more orders were sold", n)
		}
		return nil
	})
}

// finish checks that the stored orders are exactly those that buyers were told
// of, and that every other unit can be bought.
func (r *rush) finish() {
	r.t.Helper()
	r.awaitSales()
	r.stop.Store(true)
	r.buyers.Wait()
	a, b := r.instances[0].Load(), r.instances[1].Load()
	orders, stored := b.Orders("rush"), map[string]string{}
	for _, order := range orders {
		stored[order.Buyer] = order.ID
	}
	equal(r.t, "orders", len(orders), len(r.told))
	for buyer, id := range r.told {
		equal(r.t, "the order of "+buyer, stored[buyer], id)
	}

	left := rushStock - len(orders)
	sweeps := (left + 99) / 100
	equal(r.t, "buying what is left", stream(sweeps, 16, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		return in.Buy("rush", buyer(-1-i), "key", fmt.Sprintf(`{"quantity":%d}`, min(100, left-100*i)))
	}), counts{"201": sweeps})
	a.Buy("rush", "late", "key", "").Want(r.t, "409 sold_out")
	equal(r.t, "item", a.Item("rush"), rig.Item{Stock: rushStock, Held: rushStock})
	a.Audit("rush")
	r.t.Logf("%d orders; unknown outcomes: %v", len(orders), r.unknown)
}

// The other tests here look at what a drill cannot see. test/drill has every fault, for `make test-all`.
func TestShortChaosRunKeepsThePromises(t *testing.T) {
	// Settings that lead nowhere: the drill must take none of them for its own stack.
	result := rig.Unmigrated(t).Drill([]string{"SECKILL_JWT_ISSUER=another", "SECKILL_MYSQL_DSN_FILE=/missing"},
		"chaos", "--seed=1", "--rate=150", "--connections=32", "--hold=1s", "--payment-window=1s",
		"order-kill+redis-empty", "mysql-lost-commit+dispatch-kill", "rolling-restart+redis-rollback").Passed(t)
	equal(t, "rounds", len(result.Faults), 3)
	if result.Answers["no_answer"] == 0 || result.Answers["unavailable"] == 0 ||
		result.Checked.Shipments == 0 || result.Checked.Expired == 0 {
		t.Errorf("the crowd did not meet the faults: %+v, %+v", result.Answers, result.Checked)
	}
}

func TestRushSurvivesFreezingAnInstanceThatHoldsTheLock(t *testing.T) {
	d, a, b := rig.Pair(t)
	a.Client.Timeout = 2 * time.Second // then its buyers try the other
	r := startRush(t, a, b)
	release := lockSales(t, d)
	time.Sleep(200 * time.Millisecond) // both instances queue for the lock
	a.Freeze()
	r.instances[0].Store(b) // as a load balancer would
	release()
	frozen := time.Now()
	r.awaitSales()
	if took := time.Since(frozen); took < time.Second || took > 5*time.Second {
		t.Errorf("selling stopped for %v: MySQL should end the frozen transaction after 2 s", took)
	}
	a.Thaw()
	r.instances[0].Store(a)
	r.finish()
}

func TestP7RushSurvivesRedis(t *testing.T) {
	d, server := rig.New(t), servertest.Own(t, servers.StartRedis)
	d.RedisURL = server.URL
	link := servertest.Relayed(t, &d.RedisURL)
	a, b := d.Start(), d.Start()
	a.CreateSale("limited", 100, `"per_buyer_limit":100,"limits":[`+limit("buyer", "fixed_window", 3, "")+`]`)
	r := startRush(t, a, b)

	for name, fault := range map[string]struct{ begin, end func() }{
		"cut off": {link.Cut, link.Mend}, "frozen": {server.Freeze, server.Thaw},
	} {
		fault.begin()
		awaitMetric(t, 3*time.Second, "seckill_redis_skipped", 2, a, b)
		r.awaitSales()
		equal(t, "a limit of 3 on each instance, with Redis "+name,
			stream(20, 1, both(a, a), func(_ *rig.Instance, i int) rig.Answer {
				return both(a, b)[i%2].Buy("limited", name, "", "")
			}),
			counts{"201": 6, "429 rate_limited": 14})
		a.Send("GET", a.URL+"/v1/sales/rush", "").Want(t, "200")
		a.Send("GET", a.URL+"/readyz", "").Want(t, "200")
		fault.end()
		awaitMetric(t, 5*time.Second, "seckill_redis_skipped", 0, a, b)
	}
	gated := rig.Metric(gateSaid("go"), a, b)
	r.finish()
	equal(t, "failed purchases", r.unknown, counts{})
	if rig.Metric(gateSaid("go"), a, b) == gated {
		t.Error("the gate is not back at work")
	}
}

func TestP7RushSurvivesRabbitMQ(t *testing.T) {
	t.Parallel() // it mostly waits
	d, server := rig.New(t), servertest.Own(t, servers.StartRabbitMQ)
	d.AMQPURL = server.URL
	link := servertest.Relayed(t, &d.AMQPURL)
	a, b := d.Start(), d.Start()
	a.CreateSale("quick", 100, quickExpiry, `"max_lapsed_orders":100`)
	r := startRush(t, a, b)
	expireOne := func(by string) error {
		before := rig.Metric(expiriesBy(by), a, b)
		order := a.Buy("quick", "ann", "", "").Want(t, "201").Order(t)
		awaitExpiry(t, b, order, order.ExpiresAt)
		time.Sleep(250 * time.Millisecond) // for the metric, and for the unit to be on sale everywhere
		if rig.Metric(expiriesBy(by), a, b) == before {
			return fmt.Errorf("%s did not expire the order", by)
		}
		return nil
	}

	for _, fault := range []struct{ begin, end func() }{{link.Cut, link.Mend}, {server.Freeze, server.Thaw}} {
		fault.begin()
		check(t, expireOne("sweeper"))
		r.awaitSales()
		a.Send("GET", a.URL+"/readyz", "").Want(t, "200")
		fault.end()
		eventually(t, 10*time.Second, func() error { return expireOne("rabbitmq") })
	}
	r.finish()
	equal(t, "failed purchases", r.unknown, counts{})
	awaitRows(t, 10*time.Second, d, "SELECT COUNT(*) FROM outbox_timers WHERE publish_at IS NOT NULL", 0)

	server.Freeze()
	stopGracefully(t, a)
}

func TestP7RushSurvivesMySQL(t *testing.T) {
	d := rig.New(t)
	link := servertest.Relayed(t, &d.DSN)
	a, b := d.Start(), d.Start()
	r := startRush(t, a, b)

	link.Cut()
	a.Buy("rush", "nobody", "", "").Want(t, "503 unavailable")
	b.Pay("p", rig.Order{ID: "o", Currency: "USD"}).Want(t, "503 unavailable")
	a.Send("GET", a.URL+"/readyz", "").Want(t, "503 unavailable")
	a.Send("GET", a.AdminURL+"/healthz", "").Want(t, "200")
	time.Sleep(time.Second)
	link.Mend()
	r.finish()
	a.Send("GET", a.AdminURL+"/readyz", "").Want(t, "200")
}

func TestP7FrozenMySQLGivesPrompt503s(t *testing.T) {
	d, server := rig.Unmigrated(t), servertest.Own(t, servers.StartMySQL)
	d.DSN = server.URL
	d.Run(nil, "migrate")
	a, b := d.Start(), d.Start()
	r := startRush(t, a, b)
	server.Freeze()
	equal(t, "answers", tally(race(4, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		if i < 2 {
			return in.Send("GET", in.URL+"/readyz", "")
		}
		return in.Admin("GET", "/sales/rush/audit", "")
	})), counts{"503 unavailable": 4})
	time.Sleep(time.Second) // past the purchases' deadline too
	server.Thaw()
	r.finish()
	if r.unknown["503 unavailable"] == 0 {
		t.Error("no buyer met the frozen server")
	}
}
