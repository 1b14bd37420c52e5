package expiry

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/ordertest"
	"github.com/seckill-go/seckill/services/order/internal/outbox"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	message = `{"sale":"s","sale_number":1,"first_seqs":[1]}`
	allDue  = "UPDATE orders SET expires_at = '2001-01-01'"
)

// newExpirer has a sale with three pending orders under one timer, which RabbitMQ has.
func newExpirer(t *testing.T) (*expirer, *ordertest.Fixture) {
	db := ordertest.New(t)
	db.Create("s", sale.Edit{})
	for _, buyer := range []string{"ann", "bob", "cy"} {
		db.Must("s", ordertest.Purchase(buyer))
	}
	db.Exec("DELETE FROM outbox_timers WHERE first_seq > 1")
	db.Exec("UPDATE outbox_timers SET last_seq = 3, publish_at = NULL")
	e := &expirer{Outbox: outbox.Outbox{Ledger: db.Ledger}, log: slog.New(slog.DiscardHandler)}
	e.firings = batch.New(e.fireBatch, batch.Options[[]int64]{})
	return e, db
}

func checkRows(t *testing.T, db *ordertest.Fixture, orders, timer string) {
	t.Helper()
	servertest.Equal(t, "orders", db.Value("SELECT GROUP_CONCAT(status ORDER BY seq) FROM orders"), orders)
	servertest.Equal(t, "timer", db.Value(`SELECT MAX(CONCAT(
		IF(publish_at IS NULL, 'sleeps ', 'is sent again for '),
		ROUND(TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), due_at) / 60 - 0.1), ' min')) FROM outbox_timers`), timer)
}

func TestTimerThatComesBack(t *testing.T) {
	const pending, expired = "pending,pending,pending", "expired,expired,expired"
	for _, test := range []struct {
		name, before, message string
		err                   error
		orders, timer         string
	}{
		{"on time", allDue, message, nil, expired, ""},
		{"early", "DO 0", message, nil, pending, "is sent again for 15 min"},
		{
			"waits for the first of the orders that are left",
			"UPDATE orders SET expires_at = UTC_TIMESTAMP() + INTERVAL ELT(seq, -9, 20, 5) MINUTE",
			message, nil, "expired,pending,pending", "is sent again for 5 min",
		},
		{
			"leaves a damaged order to the sweeper", allDue + ", amount = IF(seq = 2, 1, amount)",
			message, errDamaged, "expired,pending,expired", "sleeps 1 min",
		},
		{"from before sales had numbers", allDue, `{"sale":"s","first_seqs":[1]}`, nil, expired, ""},
		{
			"of another sale with this id", allDue,
			`{"sale":"s","sale_number":7,"first_seqs":[1]}`, nil, pending, "sleeps 15 min",
		},
		{"of no sale", allDue, `{"sale":"gone","first_seqs":[1]}`, nil, pending, "sleeps 15 min"},
		{"empty", allDue, `{"sale":"s"}`, mq.ErrUnreadable, pending, "sleeps 15 min"},
		{"not JSON", allDue, `<timer/>`, mq.ErrUnreadable, pending, "sleeps 15 min"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			e, db := newExpirer(t)
			db.Exec(test.before)
			for range 2 { // any message may come twice
				if err := e.receive(t.Context(), []byte(test.message)); !errors.Is(err, test.err) {
					t.Errorf("got %v, want %v", err, test.err)
				}
				checkRows(t, db, test.orders, test.timer)
			}
		})
	}
}

func TestSweeperFiresOnlyOverdueTimers(t *testing.T) {
	t.Parallel()
	e, db := newExpirer(t)
	db.Exec(allDue)
	servertest.Check(t, e.sweep(t.Context()))
	checkRows(t, db, "pending,pending,pending", "sleeps 15 min")
	db.Exec("UPDATE outbox_timers SET due_at = UTC_TIMESTAMP(6) - INTERVAL 3 SECOND")
	servertest.Check(t, e.sweep(t.Context()))
	checkRows(t, db, "expired,expired,expired", "")
}

func TestMessageIsHeldWhileMySQLIsAway(t *testing.T) {
	t.Parallel()
	e, db := newExpirer(t)
	servertest.Relayed(t, &db.DSN).Cut()
	e.Ledger = ordertest.Open(t, db.DSN)
	if err := e.receive(t.Context(), []byte(message)); !errors.Is(err, mq.ErrOutage) {
		t.Errorf("got %v", err)
	}
}
