package shop

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
)

const crowdRoute = "POST /demo/crowd"

// A crowd is people who try once, a reseller with many accounts at one address,
// and a few scripts that keep trying.
const (
	people           = 2000
	resellerAccounts = 300
	scripts          = 3
	triesOfAScript   = 240

	arrivalTime = 8 * time.Second
	timeToThink = 6 * time.Second
)

var errCrowdUnderWay = &web.Problem{
	Status: http.StatusConflict,
	Code:   "crowd_under_way", Detail: "The last crowd is still shopping. Try again in a few seconds.",
}

// MountCrowd adds the console's crowd button to the admin listener.
func (s *Shop) MountCrowd(mux *http.ServeMux) {
	mux.Handle(crowdRoute,
		s.router.Mux(web.RequireAdmin(s.AdminToken), web.Routes{crowdRoute: passRefusals(s.sendCrowd)}))
}

func (s *Shop) sendCrowd(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := readID(w, r, "sale")
	if err != nil {
		return err
	}
	sale, err := s.public.Sale(ctx, id)
	if err != nil {
		return err
	}
	select {
	case s.crowds <- sale:
		return web.WriteJSON(w, http.StatusAccepted, struct {
			Purchases int `json:"purchases"`
		}{people + resellerAccounts + scripts*triesOfAScript})
	default:
		return errCrowdUnderWay
	}
}

// Run sends the crowds that are asked for, one at a time, until ctx ends.
func (s *Shop) Run(ctx context.Context) {
	defer s.transport.CloseIdleConnections() // or the instance's shutdown would wait for them
	for {
		select {
		case sale := <-s.crowds:
			s.crowd(ctx, sale)
		case <-ctx.Done():
			return
		}
	}
}

func (s *Shop) crowd(ctx context.Context, sale client.Sale) {
	ctx, cancel := context.WithTimeout(ctx, 2*(arrivalTime+timeToThink))
	defer cancel()
	var visits sync.WaitGroup
	defer visits.Wait()
	crowd := strings.ToLower(rand.Text()[:4]) // so that each crowd is new buyers
	visit := func(kind string, n int, address string, within time.Duration) {
		visits.Go(func() {
			pause(ctx, within)
			s.visit(ctx, sale, fmt.Sprintf("%s-%s-%d", kind, crowd, n), address)
		})
	}
	// The addresses are from the ranges that are set aside for examples.
	for n := range people {
		visit("fan", n, fmt.Sprintf("2001:db8:%x::1", mathrand.N(1<<16)), arrivalTime)
	}
	for n := range resellerAccounts {
		visit("reseller", n, "203.0.113.66", time.Second)
	}
	for n := range scripts * triesOfAScript {
		visit("script", n%scripts, fmt.Sprint("198.51.100.", 1+n%scripts), arrivalTime)
	}
}

// visit tries to buy. Most winners pay, some cancel, and the rest let the order expire.
// What goes wrong is for the funnel to show.
func (s *Shop) visit(ctx context.Context, sale client.Sale, buyer, address string) {
	token, _ := s.Mint(buyer)
	public := client.NewPublic(s.URL, once(forwardedFor{address, s.transport})).As(token)
	order, err := public.Buy(ctx, sale.ID, client.Purchase{SKU: sale.Items[mathrand.N(len(sale.Items))].SKU})
	if err != nil || order.Status != "pending" {
		return
	}
	pause(ctx, timeToThink)
	switch luck := mathrand.N(10); {
	case luck < 7:
		_, _ = s.charge(ctx, order)
	case luck < 8:
		_, _ = public.Cancel(ctx, order.ID)
	}
}

// pause waits for a random time up to most.
func pause(ctx context.Context, most time.Duration) {
	select {
	case <-time.After(mathrand.N(most)):
	case <-ctx.Done():
	}
}

// forwardedFor sends requests as a proxy would for a client at address.
type forwardedFor struct {
	address string
	next    http.RoundTripper
}

func (f forwardedFor) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("X-Forwarded-For", f.address)
	return f.next.RoundTrip(r)
}
