package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill-go/seckill/pkg/client"
)

func ExamplePublic_Buy() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { // in place of seckill
		http.Error(w, `{"code": "sold_out", "may_return": true}`, http.StatusConflict)
	}))
	defer server.Close()

	buyer := client.NewPublic(server.URL, client.Options{}).As("the buyer's JWT")
	order, err := buyer.Buy(context.Background(), "spring-drop", client.Purchase{SKU: "eu42"})
	if unknown, ok := errors.AsType[*client.UnknownOutcome](err); ok {
		fmt.Println("buy again later, with the key", unknown.Key)
	} else if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Code, refusal.MayReturn)
	} else if err == nil {
		fmt.Println("pay for", order.ID)
	}
	// Output: sold_out true
}

// script answers in turn with "<status> [Retry-After]", or "cut"; the last answer repeats.
type script struct {
	answers []string
	keys    []string
	times   []time.Time
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := s.answers[min(len(s.keys), len(s.answers)-1)]
	s.keys, s.times = append(s.keys, r.Header.Get("Idempotency-Key")), append(s.times, time.Now())
	if answer == "cut" {
		return nil, errors.New("connection reset")
	}
	var status int
	w := httptest.NewRecorder()
	_, retryAfter, _ := strings.Cut(answer, " ")
	w.Header().Set("Retry-After", retryAfter)
	_, err := fmt.Sscan(answer, &status)
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"id":"o","code":"c%d"}`, status)
	return w.Result(), err
}

func (s *script) options(retryFor time.Duration) client.Options {
	return client.Options{HTTPClient: &http.Client{Transport: s}, RetryFor: retryFor}
}

func TestBuyRetriesWithOneKeyAndHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{answers: []string{"cut", "502", "cut", "cut", "429 7", "503 1", "200"}}
		shop := client.NewPublic("http://shop", s.options(0))
		if order, err := shop.Buy(t.Context(), "s", client.Purchase{}); err != nil || order.ID != "o" {
			t.Fatal(order, err)
		}
		for i, least := range []time.Duration{50, 100, 200, 400, 7000, 1000} {
			least *= time.Millisecond
			pause := s.times[i+1].Sub(s.times[i])
			if pause <= least || pause > 3*least || s.keys[i+1] != s.keys[0] || s.keys[0] == "" {
				t.Errorf("try %d came after %v with the key %q", i+2, pause, s.keys[i+1])
			}
		}
		if _, _ = shop.Buy(t.Context(), "s", client.Purchase{}); s.keys[7] == s.keys[0] {
			t.Error("a second purchase reused the key")
		}
	})
}

func TestBuySaysWhetherItsOutcomeIsKnown(t *testing.T) {
	for answers, want := range map[string]struct {
		code    string
		tries   int
		unknown bool
	}{
		"409":          {"c409", 1, false},
		"400":          {"c400", 1, false},
		"429 3600":     {"c429", 1, false},
		"cut,409":      {"c409", 2, false},
		"cut,401":      {"c401", 2, true},
		"503,429 3600": {"c429", 2, true},
		"503 20":       {"c503", 2, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{answers: strings.Split(answers, ",")}
			_, err := client.NewPublic("http://shop", s.options(0)).Buy(t.Context(), "s", client.Purchase{})
			unknown, is := errors.AsType[*client.UnknownOutcome](err)
			if client.Code(err) != want.code || len(s.keys) != want.tries ||
				is != want.unknown || is && unknown.Key != s.keys[0] {
				t.Errorf("%s: %d tries gave %v", answers, len(s.keys), err)
			}
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		down := &script{answers: []string{"503 2"}}
		_, err := client.NewPublic("http://shop", down.options(0)).Sales(ctx)
		if !errors.Is(err, context.DeadlineExceeded) || client.Code(err) != "c503" {
			t.Errorf("at the deadline: %v", err)
		}
		down.keys = nil
		_, _ = client.NewPublic("http://shop", down.options(-1)).Sales(t.Context())
		_, _ = client.NewAdmin("http://shop", "token", down.options(0)).CreateSale(t.Context(), client.NewSale{})
		_, _ = client.NewPublic("shop:8080", down.options(0)).Sales(t.Context())
		_, _ = client.NewPublic("http://shop", down.options(0)).Pay(t.Context(), "not a secret", client.Payment{})
		if len(down.keys) != 2 {
			t.Errorf("%d requests were sent, want one for each of the first two calls", len(down.keys))
		}
	})
}
