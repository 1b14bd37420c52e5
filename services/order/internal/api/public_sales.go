package api

import (
	"context"
	"hash/fnv"
	"net/http"
	"strconv"
	"strings"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

type saleList struct {
	Sales []*client.Sale `json:"sales"`
}

func (a *API) showPublicSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	listing, err := a.Flow.Sale(ctx, r.PathValue("sale"))
	if err != nil {
		return err
	}
	return a.writeListing(w, r, listing, func(sales []*client.Sale) any { return sales[0] })
}

func (a *API) listPublicSales(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	listing, err := a.Flow.Sales(ctx)
	if err != nil {
		return err
	}
	return a.writeListing(w, r, listing, func(sales []*client.Sale) any { return saleList{sales} })
}

// writeListing gives each sale its state and the time. The ETag covers all but the time.
func (a *API) writeListing(
	w http.ResponseWriter, r *http.Request, listing flow.Listing, shape func([]*client.Sale) any,
) error {
	now, states := a.Flow.Now(), fnv.New64a()
	for _, s := range listing.Sales {
		states.Write([]byte(s.State(now)))
	}
	tag := `"` + strconv.FormatUint(listing.Digest^states.Sum64(), 16) + `"`
	w.Header().Set("Etag", "W/"+tag)
	w.Header().Set("Cache-Control", "public, max-age=1")
	if known := strings.Join(r.Header["If-None-Match"], ","); known == "*" || strings.Contains(known, tag) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	// Readers who come while a page is being encoded share it, so a large one costs a crowd little.
	body, err, _ := a.encodings.Do(r.URL.Path+tag, func() (any, error) {
		return web.Encode(shape(wire.Each(listing.Sales, func(s *sale.Sale) *client.Sale {
			public := wire.Sale(s, now)
			public.Limits = nil
			return public
		})))
	})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body.([]byte)) // if the caller has gone, there is nobody to tell
	return nil
}
