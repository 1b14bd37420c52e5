package ledger

import (
	"context"
	"time"

	"github.com/seckill-go/seckill/internal/database"
)

// walkPage is how many rows Walk reads at a time.
const walkPage = 2000

// Query is a list that is read a page at a time. The first page comes after the zero T.
type Query[T any] interface {
	Page(ctx context.Context, in database.Session, after T, limit int) ([]T, error)
}

// Walk gives use all of a list, in at least one page. No read holds MySQL for
// long, and during a rush Walk rests for most of the time, so that purchases keep it.
func Walk[T any](ctx context.Context, l *Ledger, in database.Session, query Query[T], use func([]T) error) error {
	var last T
	for {
		began := time.Now()
		step, cancel := context.WithTimeout(ctx, database.Timeout)
		page, err := query.Page(step, in, last, walkPage)
		cancel()
		if err != nil {
			return err
		}
		if err := use(page); err != nil || len(page) < walkPage {
			return err
		}
		last = page[len(page)-1]

		if rush := l.lastRush.Load(); rush != nil && time.Since(*rush) < time.Second {
			pause := 3 * time.Since(began)
			if deadline, ok := ctx.Deadline(); ok { // as it nears, finishing matters more
				pause = min(pause, time.Until(deadline)/500)
			}
			time.Sleep(pause)
		}
	}
}
