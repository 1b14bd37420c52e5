package api

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/seckill-go/seckill/internal/web"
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
	if err != nil {
		return err
	}
	changes, next := web.CutPage(changes, q.Limit, func(c admin.Change) web.Cursor { return web.Cursor{Number: c.ID} })
	type change struct {
		ID      int64          `json:"id"`
		At      time.Time      `json:"at"`
		Action  string         `json:"action"`
		Sale    string         `json:"sale,omitzero"`
		Content jsontext.Value `json:"content"`
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		Changes    []change `json:"changes"`
		NextCursor string   `json:"next_cursor,omitzero"`
	}{wire.Each(changes, func(c admin.Change) change { return change{c.ID, c.At, c.Action, c.Sale, c.Content} }), next})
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
	if err != nil {
		return err
	}
	type deadLetter struct {
		ID       string    `json:"id"`
		Queue    string    `json:"queue"`
		Reason   string    `json:"reason"`
		ParkedAt time.Time `json:"parked_at"`
		Body     string    `json:"body"`
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		DeadLetters []deadLetter `json:"dead_letters"`
		Total       int          `json:"total"`
	}{wire.Each(parked, func(p mq.Parked) deadLetter {
		return deadLetter{p.ID, p.Queue, p.Reason, p.ParkedAt, string(p.Body[:min(len(p.Body), maxShownBody)])}
	}), total})
}

func (a *API) replayDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	ids, err := decodeChoice(w, r, false)
	if err != nil {
		return err
	}
	count, err := a.Admin.ReplayDeadLetters(ctx, ids)
	return writeCount(w, "replayed", count, err)
}

func (a *API) discardDeadLetters(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	ids, err := decodeChoice(w, r, true)
	if err != nil {
		return err
	}
	count, err := a.Admin.DiscardDeadLetters(ctx, ids)
	return writeCount(w, "discarded", count, err)
}

func (a *API) replayEvents(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	count, err := a.Admin.ReplayEvents(ctx, r.PathValue("sale"))
	return writeCount(w, "events", count, err)
}

func decodeChoice(w http.ResponseWriter, r *http.Request, required bool) ([]string, error) {
	var choice wire.Choice
	if err := decodeAdmin(w, r, &choice); err != nil {
		return nil, err
	}
	if len(choice.IDs) == 0 && (required || choice.IDs != nil) {
		return nil, sale.Invalid("ids", "must name at least one dead letter")
	}
	return choice.IDs, nil
}

// writeCount answers with an object of one number, unless the work failed.
func writeCount(w http.ResponseWriter, name string, count int, err error) error {
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, map[string]int{name: count})
}
