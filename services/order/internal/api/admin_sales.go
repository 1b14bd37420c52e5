package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// slowWithin bounds a request that reads all of a sale.
const slowWithin = 2 * time.Minute

type saleAnswer struct {
	*sale.Sale
	State      sale.State `json:"state"`
	ServerTime time.Time  `json:"server_time"`
}

func saleAt(s *sale.Sale, now time.Time) saleAnswer { return saleAnswer{s, s.State(now), now} }

func decodeAdmin(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := readBody(w, r, maxAdminBody)
	if err != nil {
		return err
	}
	return decode(body, into, strictly)
}

// decodeOrTry also reads dry_run, which asks for the answer without the change.
func decodeOrTry(w http.ResponseWriter, r *http.Request, into any) (dryRun bool, err error) {
	query, err := web.ParseQuery(r, "dry_run")
	if err != nil {
		return false, err
	}
	if dryRun, err = strconv.ParseBool(query.Get("dry_run")); err != nil && query.Has("dry_run") {
		return false, sale.Invalid("dry_run", "must be true or false")
	}
	return dryRun, decodeAdmin(w, r, into)
}

func (a *API) createSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	var draft sale.Draft
	if dryRun, err := decodeOrTry(w, r, &draft); err != nil {
		return err
	} else if dryRun {
		return a.tryDraft(ctx, w, draft)
	}
	s, err := a.Flow.CreateSale(ctx, draft)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusCreated, saleAt(s, a.Ledger.Now()))
}

func (a *API) tryDraft(ctx context.Context, w http.ResponseWriter, draft sale.Draft) error {
	s, err := draft.Sale(a.Ledger.Now())
	if err != nil {
		return err
	}
	if _, err := a.Ledger.Snapshot(ctx, s.ID); !errors.Is(err, sale.ErrSaleNotFound) {
		return cmp.Or[error](err, sale.Exists(s.ID))
	}
	return web.WriteJSON(w, http.StatusOK, saleAt(s, a.Ledger.Now()))
}

func (a *API) listSales(ctx context.Context, w http.ResponseWriter, _ *http.Request) error {
	sales, err := a.Ledger.Sales(ctx)
	if err != nil {
		return err
	}
	var answer struct {
		Sales []saleAnswer `json:"sales"`
	}
	for _, s := range sales {
		answer.Sales = append(answer.Sales, saleAt(s, a.Ledger.Now()))
	}
	return web.WriteJSON(w, http.StatusOK, answer)
}

func (a *API) showSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	snapshot, err := a.Ledger.Snapshot(ctx, r.PathValue("sale"))
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, saleAt(snapshot.Sale, snapshot.Now))
}

func (a *API) editSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	var edit sale.Edit
	if dryRun, err := decodeOrTry(w, r, &edit); err != nil {
		return err
	} else if !dryRun {
		return a.changeSale(ctx, w, r, edit)
	}
	snapshot, err := a.Ledger.Snapshot(ctx, r.PathValue("sale"))
	if err != nil {
		return err
	}
	if err := sale.Open(snapshot.Sale, snapshot.Now, sale.Records{}).Apply([]sale.Command{edit})[0].Err; err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, saleAt(snapshot.Sale, snapshot.Now))
}

func (a *API) restock(ctx context.Context, w http.ResponseWriter, r *http.Request) (err error) {
	var restock sale.Restock
	if restock.Key, err = decodeKeyed(w, r, &restock); err != nil {
		return err
	}
	return a.changeSale(ctx, w, r, restock)
}

func (a *API) extend(ctx context.Context, w http.ResponseWriter, r *http.Request) (err error) {
	var extend sale.Extend
	if extend.Key, err = decodeKeyed(w, r, &extend); err != nil {
		return err
	}
	return a.changeSale(ctx, w, r, extend)
}

func decodeKeyed(w http.ResponseWriter, r *http.Request, into any) (key string, err error) {
	if _, err := web.ParseQuery(r); err != nil { // a dry_run here must not go unheeded
		return "", err
	}
	if err := decodeAdmin(w, r, into); err != nil {
		return "", err
	}
	return idempotencyKey(r, true)
}

func (a *API) changeSale(ctx context.Context, w http.ResponseWriter, r *http.Request, command sale.Command) error {
	result, err := a.Ledger.Apply(ctx, r.PathValue("sale"), command)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, saleAt(result.After.Sale, result.After.Now))
}

func (a *API) audit(_ context.Context, w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := web.Allow(r, slowWithin)
	defer cancel()
	problems, err := a.Ledger.Audit(ctx, r.PathValue("sale"))
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		OK       bool             `json:"ok"`
		Problems []ledger.Problem `json:"problems"`
	}{len(problems) == 0, problems})
}

func (a *API) listChanges(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := a.parseSaleFilter(ctx, r)
	if err != nil {
		return err
	}
	before, err := q.AfterNumber()
	if err != nil {
		return err
	}
	changes, err := a.Ledger.Changes(ctx, q.Get("sale"), before, q.Limit+1)
	if err != nil {
		return err
	}
	var answer struct {
		Changes    []sale.Change `json:"changes"`
		NextCursor string        `json:"next_cursor,omitzero"`
	}
	answer.Changes, answer.NextCursor = web.CutPage(changes, q.Limit, func(c sale.Change) string { return number(c.ID) })
	return web.WriteJSON(w, http.StatusOK, answer)
}
