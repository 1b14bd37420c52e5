package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func (a *API) caller(r *http.Request) (flow.Caller, error) {
	buyer, err := a.Buyers.Buyer(web.BearerToken(r))
	return flow.Caller{Buyer: buyer, Address: a.Proxies.Key(r)}, err
}

// noteUntrustedProxy makes it visible when a proxy that we were not told of turns
// the whole crowd into one address.
func (a *API) noteUntrustedProxy(r *http.Request) {
	if r.Header["X-Forwarded-For"] == nil {
		return
	}
	if peer := (ratelimit.Proxies{}).Client(r); !a.Proxies.Trusted.Contains(peer) {
		metrics.UntrustedForwards.Inc()
		a.untrustedWarning.Do(func() {
			a.Log.Warn("ignoring X-Forwarded-For from a peer outside SECKILL_TRUSTED_PROXIES", "peer", peer)
		})
	}
}

// limitStrays turns bad tokens and unknown ids into 429s when one address sends
// many. It looks at the answer, so a good request from that address never pays.
func (a *API) limitStrays(next web.Handler) web.Handler {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
		a.noteUntrustedProxy(r)
		err := next(ctx, w, r)
		if !isStray(err) {
			return err
		}
		if result, failure := a.strays.Allow(ctx, a.Proxies.Key(r)); failure == nil && !result.Allowed {
			return &flow.RateLimited{Level: sale.LevelIP, Result: result}
		}
		return err
	}
}

func isStray(err error) bool {
	if problem, ok := errors.AsType[*web.Problem](err); ok {
		return problem.Status == http.StatusUnauthorized
	}
	return errors.Is(err, sale.ErrSaleNotFound) || errors.Is(err, sale.ErrOrderNotFound)
}
