package ledger

import (
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// These rows commit with what they tell of. The package outbox takes them from there.

const eventsPerRow = 256

// InsertEvents names some of a sale's events, in rows of one type each.
func (t *Trip) InsertEvents(saleNumber int64, events []sale.Event, replay bool) {
	byType := map[sale.EventType][]sale.Event{}
	for _, event := range events {
		byType[event.Type] = append(byType[event.Type], event)
	}
	for eventType, events := range byType {
		for row := range slices.Chunk(events, eventsPerRow) {
			seqs, payments := []int64{}, []string{}
			for _, event := range row {
				if event.PaymentID != "" {
					payments = append(payments, event.PaymentID)
				} else {
					seqs = append(seqs, event.Seq)
				}
			}
			t.Exec(`INSERT INTO outbox_events (sale_number, type, seqs, payments, replay, created_at, publish_at)
				VALUES (?, ?, ?, ?, ?, NOW(6), NOW(6))`,
				saleNumber, string(eventType), database.JSON(seqs), database.JSON(payments), replay)
		}
	}
}

// insertTimer arms one timer for a transaction's orders, at the earliest of their deadlines.
func (t *Trip) insertTimer(s *sale.Sale, placed []*sale.Order) {
	var due time.Time
	for _, order := range placed {
		if at := order.DueAt(time.Time{}); order.Status == sale.Pending && (due.IsZero() || at.Before(due)) {
			due = at
		}
	}
	if !due.IsZero() {
		t.Exec(`INSERT INTO outbox_timers (sale_number, first_seq, last_seq, due_at, armed_at, publish_at)
			VALUES (?, ?, ?, ?, NOW(6), NOW(6))`, s.Number, placed[0].ID.Seq, s.LastSeq, due)
	}
}
