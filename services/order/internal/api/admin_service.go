package api

import (
	"context"
	"net/http"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/admin"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// maxShownBody keeps a list of dead letters small, whatever was sent to a queue.
const maxShownBody = 16 << 10

func (a *API) servers(ctx context.Context, w http.ResponseWriter, _ *http.Request) error {
	mysql, redis, rabbitMQ := a.Admin.Servers(ctx)
	return web.WriteJSON(w, http.StatusOK, struct {
		MySQL    bool `json:"mysql"`
		Redis    bool `json:"redis"`
		RabbitMQ bool `json:"rabbitmq"`
	}{mysql, redis, rabbitMQ})
}

func (a *API) listChanges(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r, "sale")
	if err != nil {
		return err
	}
	changes, err := a.Admin.Changes(ctx, q.Get("sale"), q.After.Number, q.Limit+1)
	changes, next := web.CutPage(changes, q.Limit, func(c admin.Change) web.Cursor { return web.Cursor{Number: c.ID} })
	entries := wire.Each(changes, func(c admin.Change) client.Change {
		return client.Change{ID: c.ID, At: c.At, Action: c.Action, Sale: c.Sale, Content: c.Content}
	})
	return web.Reply(w, struct {
		Changes    []client.Change `json:"changes"`
		NextCursor string          `json:"next_cursor,omitzero"`
	}{entries, next}, err)
}

func (a *API) listDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r)
	if err != nil {
		return err
	}
	if q.Get("cursor") != "" {
		return sale.Invalid("cursor", "is not a parameter of this request")
	}
	parked, total, err := a.Admin.DeadLetters(ctx, q.Limit)
	letters := wire.Each(parked, func(p mq.Parked) client.DeadLetter {
		body := string(p.Body[:min(len(p.Body), maxShownBody)])
		return client.DeadLetter{ID: p.ID, Queue: p.Queue, Reason: p.Reason, ParkedAt: p.ParkedAt, Body: body}
	})
	return web.Reply(w, client.DeadLetters{DeadLetters: letters, Total: total}, err)
}

func (a *API) replayDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	ids, err := decodeChoice(w, r, false)
	if err != nil {
		return err
	}
	count, err := a.Admin.ReplayDeadLetters(ctx, ids)
	return web.Reply(w, map[string]int{"replayed": count}, err)
}

func (a *API) discardDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	ids, err := decodeChoice(w, r, true)
	if err != nil {
		return err
	}
	count, err := a.Admin.DiscardDeadLetters(ctx, ids)
	return web.Reply(w, map[string]int{"discarded": count}, err)
}

func (a *API) replayEvents(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	count, err := a.Admin.ReplayEvents(ctx, r.PathValue("sale"))
	return web.Reply(w, map[string]int{"events": count}, err)
}

func decodeChoice(w http.ResponseWriter, r *http.Request, required bool) ([]string, error) {
	var choice wire.Choice
	if err := decodeAdmin(w, r, &choice); err != nil {
		return nil, err
	}
	switch {
	case choice.IDs == nil && !required:
		return nil, nil
	case choice.IDs == nil || len(*choice.IDs) == 0:
		return nil, sale.Invalid("ids", "must name at least one dead letter")
	}
	return *choice.IDs, nil
}
