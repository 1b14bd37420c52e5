package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/expiry"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// maxShownBody keeps a list of dead letters small, whatever was sent to a queue.
const maxShownBody = 16 << 10

// Queues are those that the two services work from.
var Queues = []string{events.Dispatch.Queue, expiry.Queue}

type deadLetter struct {
	ID       string    `json:"id"`
	Queue    string    `json:"queue"`
	Reason   string    `json:"reason"`
	ParkedAt time.Time `json:"parked_at"`
	Body     string    `json:"body"`
}

func (a *API) listDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r)
	if err != nil {
		return err
	}
	if q.After != "" {
		return sale.Invalid("cursor", "is not a parameter of this request")
	}
	var answer struct {
		DeadLetters []deadLetter `json:"dead_letters"`
		Total       int          `json:"total"`
	}
	for _, queue := range Queues {
		parked, total, err := a.Broker.Parked(ctx, queue, q.Limit)
		if err != nil {
			return brokerFailure(err)
		}
		answer.Total += total
		for _, p := range parked {
			answer.DeadLetters = append(answer.DeadLetters, deadLetter{p.ID, p.Queue, p.Reason, p.ParkedAt, string(p.Body[:min(len(p.Body), maxShownBody)])})
		}
	}
	slices.SortStableFunc(answer.DeadLetters, func(a, b deadLetter) int { return a.ParkedAt.Compare(b.ParkedAt) })
	answer.DeadLetters = answer.DeadLetters[:min(len(answer.DeadLetters), q.Limit)]
	return web.WriteJSON(w, http.StatusOK, answer)
}

func (a *API) replayDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	n, err := a.unpark(ctx, w, r, "dead_letters.replay", false, a.Broker.Replay)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		Replayed int `json:"replayed"`
	}{n})
}

func (a *API) discardDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	n, err := a.unpark(ctx, w, r, "dead_letters.discard", true, a.Broker.Discard)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		Discarded int `json:"discarded"`
	}{n})
}

// unpark records the request first: RabbitMQ cannot share a transaction with MySQL,
// and a record of what was tried is better than a change with none.
func (a *API) unpark(ctx context.Context, w http.ResponseWriter, r *http.Request, action string, needsIDs bool,
	remove func(ctx context.Context, queue string, ids ...string) (int, error),
) (removed int, err error) {
	var choice struct {
		IDs sale.Optional[[]string] `json:"ids,omitzero"`
	}
	if err := decodeAdmin(w, r, &choice); err != nil {
		return 0, err
	}
	if len(choice.IDs.Value) == 0 && (needsIDs || choice.IDs.Given) {
		return 0, sale.Invalid("ids", "must name at least one dead letter")
	}
	if _, err := a.Broker.Depth(ctx, Queues[0]); err != nil {
		return 0, brokerFailure(err)
	}
	if err := a.Ledger.Record(ctx, sale.NewChange(action, "", choice)); err != nil {
		return 0, err
	}
	ctx, cancel := web.Allow(r, slowWithin)
	defer cancel()
	for _, queue := range Queues {
		n, err := remove(ctx, queue, choice.IDs.Value...)
		if removed += n; err != nil {
			return removed, brokerFailure(err)
		}
	}
	return removed, nil
}

// brokerFailure says which server is at fault, since nothing else on the admin API needs RabbitMQ.
func brokerFailure(err error) error {
	return web.Unavailable(fmt.Sprintf("Dead letters are kept in RabbitMQ, which failed: %v.", err))
}

func (a *API) replayEvents(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	snapshot, err := a.Ledger.Snapshot(ctx, r.PathValue("sale"))
	if err != nil {
		return err
	}
	ctx, cancel := web.Allow(r, slowWithin)
	defer cancel()
	n, err := a.Ledger.ReplayEvents(ctx, snapshot.Sale.ID)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		Events int `json:"events"`
	}{n})
}
