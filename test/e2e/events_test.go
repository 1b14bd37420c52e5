package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

const emptyOutbox = "SELECT COUNT(*) FROM outbox_events"

// awaitEvents waits for n events, repeats included, and for the outbox to have no more.
func awaitEvents(t *testing.T, d *rig.Deployment, heard func() []rig.Event, n int) []rig.Event {
	t.Helper()
	awaitRows(t, 20*time.Second, d, emptyOutbox, 0)
	eventually(t, 10*time.Second, func() error {
		if got := len(heard()); got < n {
			return fmt.Errorf("heard %d events, want %d", got, n)
		}
		return nil
	})
	return heard()
}

// distinct is the bodies of events by id. It fails if one id has two.
func distinct(t *testing.T, events []rig.Event) map[string]string {
	t.Helper()
	bodies := map[string]string{}
	for _, event := range events {
		if first, seen := bodies[event.ID]; seen {
			equal(t, "a repeat", event.Body, first)
		}
		bodies[event.ID] = event.Body
	}
	return bodies
}

func TestP6EachEndingHasItsEventAndAReplayHasTheSame(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	heard := d.Subscribe()
	a.CreateSale("s", 5)
	bought := a.Buy("s", "ann", "", `{"metadata":{"address":"17"}}`).Order(t)
	a.Pay("p1", bought).Want(t, "200")
	b.Pay("p2", bought).Want(t, "200")
	cancelled := b.Cancel(b.Buy("s", "bob", "", "").Order(t)).Order(t)
	a.Admin("PATCH", "/sales/s", "{"+quickExpiry+"}").Want(t, "200")
	expired := a.Buy("s", "cy", "", "").Order(t)
	a.Pay("p3", rig.Order{ID: "nobody's", Currency: "USD"}).Want(t, "200")

	// A rollback makes none.
	d.Exec("ALTER TABLE payments ADD CONSTRAINT never CHECK (id <> 'doomed')")
	a.Pay("doomed", cancelled).Want(t, "503 unavailable")

	first := awaitEvents(t, d, heard, 5)
	slices.SortStableFunc(first, func(x, y rig.Event) int { return x.Time.Compare(y.Time) })
	var (
		told     []string
		versions []int64
	)
	for _, event := range first {
		if event.SpecVersion != "1.0" || event.Source == "" || event.Drill {
			t.Errorf("this is not the CloudEvent of a real sale: %s", event.Body)
		}
		if refund := event.Data.Refund; refund != nil {
			told = append(told, fmt.Sprint(event.Type, " ", event.Subject, " ", refund.PaymentID, " ", refund.Reason))
			continue
		}
		equal(t, event.Type, *event.Data.Order, a.Admin("GET", "/orders/"+event.Subject, "").Order(t))
		told, versions = append(told, event.Type+" "+event.Subject), append(versions, event.Data.Version)
	}
	slices.Sort(told)
	equal(t, "events", told,
		[]string{"order.cancelled " + cancelled.ID, "order.expired " + expired.ID, "order.paid " + bought.ID,
			"payment.refund_due nobody's p3 unknown_order", "payment.refund_due " + bought.ID + " p2 already_paid"})
	equal(t, "versions", versions, []int64{3, 6, 9})

	a.Admin("POST", "/refunds/p2/done", "").Want(t, "200")
	equal(t, "replay", b.Admin("POST", "/sales/s/events/replay", "").Want(t, "200").Body, `{"events":4}`+"\n")
	equal(t, "events after a replay", distinct(t, awaitEvents(t, d, heard, 9)), distinct(t, first))
	b.Admin("POST", "/sales/none/events/replay", "").Want(t, "404 sale_not_found")
}

func TestDamagedOrderHoldsBackNoOtherEvent(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	heard, a := d.Subscribe(), d.Start()
	a.CreateSale("s", 2)
	ann, bob := a.Buy("s", "ann", "", "").Order(t), a.Buy("s", "bob", "", "").Order(t)
	d.Exec("UPDATE orders SET metadata = '{' WHERE seq = 1")
	race(2, both(a, a), func(in *rig.Instance, i int) rig.Answer { return in.Pay(buyer(i), []rig.Order{ann, bob}[i]) })
	equal(t, "event", awaitEvents(t, d, heard, 1)[0].Subject, bob.ID)
	equal(t, "parked", awaitDeadLetters(t, a, 1)[0].Body, ann.ID)
}

// payers buy and pay without pause, on whichever instance is current, and retry until they are told.
type payers struct {
	t       *testing.T
	current atomic.Pointer[rig.Instance]
	paid    atomic.Int64
	stop    func()
}

func startPayers(t *testing.T, in *rig.Instance, sale string) *payers {
	p := &payers{t: t}
	p.current.Store(in)
	var (
		stopped atomic.Bool
		next    atomic.Int64
		running sync.WaitGroup
	)
	persist := func(request func(*rig.Instance) rig.Answer) (answer rig.Answer) {
		for t.Context().Err() == nil && answer.Status/100 != 2 {
			time.Sleep(25 * time.Millisecond)
			answer = request(p.current.Load())
		}
		return answer
	}
	for range 8 {
		running.Go(func() {
			for !stopped.Load() {
				who := buyer(int(next.Add(1)))
				order := persist(func(in *rig.Instance) rig.Answer { return in.Buy(sale, who, "k", "") }).Order(t)
				persist(func(in *rig.Instance) rig.Answer { return in.Pay(who, order) })
				p.paid.Add(1)
			}
		})
	}
	p.stop = func() { stopped.Store(true); running.Wait() }
	t.Cleanup(p.stop)
	p.awaitMore()
	return p
}

func (p *payers) awaitMore() {
	p.t.Helper()
	before := p.paid.Load()
	eventually(p.t, 10*time.Second, func() error {
		if n := p.paid.Load() - before; n < 30 {
			return fmt.Errorf("only %d more orders were paid", n)
		}
		return nil
	})
}

func TestShipmentsEqualPaidOrdersAfterKillingEitherService(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start()
	a.CreateSale("s", 100_000)
	p := startPayers(t, a, "s") // before dispatch first ran
	dispatch := d.StartDispatch()
	for range 2 {
		p.awaitMore()
		dispatch.Kill()
		p.awaitMore()
		a.Kill()
		dispatch, a = d.StartDispatch(), d.Start()
		p.current.Store(a)
	}
	p.awaitMore()
	p.stop()
	equal(t, "shipments", len(a.AwaitShipments(dispatch, "s")), int(p.paid.Load()))
	awaitRows(t, 10*time.Second, d, emptyOutbox, 0)

	// Deleting the queue loses what was in it. Dispatch declares it again, and a replay mends the rest.
	dispatch.Freeze()
	a.Pay("lost", a.Buy("s", "lost", "", "").Order(t)).Want(t, "200")
	awaitRows(t, 10*time.Second, d, emptyOutbox, 0)
	_, err := d.Broker().QueueDelete(d.Namespace+".dispatch", false, false, false)
	check(t, err)
	dispatch.Thaw()
	a.Pay("later", a.Buy("s", "later", "", "").Order(t)).Want(t, "200")
	a.Admin("POST", "/sales/s/events/replay", "").Want(t, "200")
	equal(t, "shipments", len(a.AwaitShipments(dispatch, "s")), int(p.paid.Load())+2)
}

func TestP6ShipmentsEqualPaidOrdersWhateverTheBrokerDoes(t *testing.T) {
	t.Parallel()
	d, broker := rig.New(t), servertest.Own(t, servers.StartRabbitMQ)
	d.AMQPURL = broker.URL
	a, b, dispatch := d.Start(), d.Start(), d.StartDispatch()
	a.CreateSale("s", 100_000)
	p := startPayers(t, a, "s")

	check(t, broker.SetMemoryAlarm(t.Context(), true))
	p.awaitMore()
	if output, code := d.Run(nil, "check"); code != 1 || !strings.Contains(output, "blocking publishers") {
		t.Errorf("under an alarm, check gave %d: %s", code, output)
	}
	p.current.Store(b)
	stopGracefully(t, a)
	check(t, broker.SetMemoryAlarm(t.Context(), false))
	p.awaitMore()

	broker.Kill()
	p.awaitMore()
	p.stop()
	b.Admin("GET", "/dead-letters", "").Want(t, "503 unavailable")
	check(t, broker.Restart(t.Context()))
	equal(t, "shipments", len(b.AwaitShipments(dispatch, "s")), int(p.paid.Load()))

	dispatch.Kill()
	b.Pay("lost", b.Buy("s", "lost", "", "").Order(t)).Want(t, "200")
	awaitRows(t, 10*time.Second, d, emptyOutbox, 0)
	check(t, broker.Wipe(t.Context()))
	dispatch = d.StartDispatch()
	equal(t, "shipments before the replay", len(dispatch.Shipments("s")), int(p.paid.Load()))
	wantExit(t, d, 0, fmt.Sprint(p.paid.Load()+1, " events"), adminOf(b), "events", "replay", "s")
	equal(t, "shipments", len(b.AwaitShipments(dispatch, "s")), int(p.paid.Load())+1)
	awaitDeadLetters(t, b, 0)
}
