package api

import (
	"context"
	"errors"
	"hash/fnv"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/cache"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var cacheForASecond = []string{"public, max-age=1"}

// pageCache keeps figures well under a second old, even after waiting for another
// instance's load. The TTL is no longer than creating a sale takes, so a list
// never lacks a sale that has been announced.
func pageCache(filter *cache.Filter) cache.Options {
	return cache.Options{Filter: filter, LoadTimeout: ledger.Timeout, TTL: 500 * time.Millisecond, Patience: 200 * time.Millisecond}
}

// page is public sales, encoded once for all their readers.
type page struct {
	Sales  []encodedSale
	Digest []byte
}

// encodedSale lacks what depends on the moment of the request, and the closing brace.
type encodedSale struct {
	Schedule sale.Schedule
	JSON     string
}

func encodePage(sales ...*sale.Sale) (p page, err error) {
	digest := fnv.New64a()
	for _, s := range sales {
		public := *s
		public.Limits = nil
		encoded, err := json.Marshal(&public)
		if err != nil {
			return p, err
		}
		digest.Write(encoded)
		p.Sales = append(p.Sales, encodedSale{s.Schedule, strings.TrimSuffix(string(encoded), "}")})
	}
	p.Digest = digest.Sum(nil)
	return p, nil
}

func (a *API) loadSale(ctx context.Context, id string) (page, error) {
	metrics.MySQLReads.WithLabelValues("page").Inc()
	snapshot, err := a.Ledger.Snapshot(ctx, id)
	if errors.Is(err, sale.ErrSaleNotFound) {
		return page{}, cache.ErrNotFound
	} else if err != nil {
		return page{}, err
	}
	return encodePage(snapshot.Sale)
}

func (a *API) loadSales(ctx context.Context, _ string) (page, error) {
	metrics.MySQLReads.WithLabelValues("page").Inc()
	sales, err := a.Ledger.Sales(ctx)
	if err != nil {
		return page{}, err
	}
	return encodePage(slices.DeleteFunc(sales, func(s *sale.Sale) bool { return s.Drill })...)
}

func (a *API) showPublicSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	p, err := a.oneSale.Get(ctx, r.PathValue("sale"))
	if errors.Is(err, cache.ErrNotFound) {
		return sale.ErrSaleNotFound
	} else if err != nil {
		return err
	}
	a.writePage(w, r, "", p, "\n")
	return nil
}

func (a *API) listPublicSales(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	p, err := a.allSales.Get(ctx, "all")
	if err != nil {
		return err
	}
	a.writePage(w, r, `{"sales":[`, p, "]}\n")
	return nil
}

// writePage completes each sale with its state and the time. The ETag covers all but the time.
func (a *API) writePage(w http.ResponseWriter, r *http.Request, before string, p page, after string) {
	now, digest, size := a.Ledger.Now(), fnv.New64a(), len(before)+len(after)
	digest.Write(p.Digest)
	for _, s := range p.Sales {
		digest.Write([]byte(s.Schedule.State(now)))
		size += len(s.JSON) + 80
	}
	tag := `"` + strconv.FormatUint(digest.Sum64(), 16) + `"`
	w.Header()["Etag"], w.Header()["Cache-Control"] = []string{"W/" + tag}, cacheForASecond
	if known := strings.Join(r.Header["If-None-Match"], ","); known == "*" || strings.Contains(known, tag) {
		w.WriteHeader(http.StatusNotModified)
		return
	}

	body := append(make([]byte, 0, size), before...)
	for i, s := range p.Sales {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(append(append(body, s.JSON...), `,"state":"`...), s.Schedule.State(now)...)
		body = append(now.AppendFormat(append(body, `","server_time":"`...), time.RFC3339Nano), `"}`...)
	}
	w.Header()["Content-Type"] = web.JSONType
	_, _ = w.Write(append(body, after...))
}
