// Package web is the HTTP that both services share: routes with deadlines and
// metrics, health checks, refusals, the admin token and paged lists.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"
)

// answerTimeout leaves time to send a 503 within 5 s.
const answerTimeout = 4250 * time.Millisecond

// Handler writes a successful answer, or returns the error to answer with. Its
// context is the request's, with a deadline.
type Handler func(ctx context.Context, w http.ResponseWriter, r *http.Request) error

// Routes are handlers by pattern, such as "GET /v1/sales".
type Routes map[string]Handler

// Router builds a service's listeners.
type Router struct {
	// Refuse, if set, answers the errors that are the service's own refusals,
	// and returns their code. For any other it returns "".
	Refuse func(w http.ResponseWriter, err error) (code string)

	ready      func(context.Context) error
	log        *slog.Logger
	failureLog rate.Sometimes
	answers    *prometheus.CounterVec
	latency    *prometheus.HistogramVec
}

// NewRouter counts answers in metrics whose names start with prefix. ready is what /readyz asks.
func NewRouter(
	registry prometheus.Registerer, prefix string, ready func(context.Context) error, log *slog.Logger,
) *Router {
	return &Router{
		ready: ready, log: log, failureLog: rate.Sometimes{Interval: time.Second},
		answers: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Namespace: prefix, Name: "answers_total", Help: `HTTP answers, by route and by refusal code or "ok".`,
		}, []string{"route", "code"}),
		latency: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Namespace: prefix, Name: "answer_seconds", Help: "Time to answer, by route.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
		}, []string{"route"}),
	}
}

// Mux serves routes behind guard, and what every listener answers.
func (router *Router) Mux(guard func(Handler) Handler, routes Routes) *http.ServeMux {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for pattern, handle := range routes {
		mux.Handle(pattern, router.serve(pattern, guard(handle)))
		method, path, _ := strings.Cut(pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		slices.Sort(allowed)
		mux.Handle(path, router.serve("other", allowOnly(allowed)))
	}
	mux.Handle("/", router.serve("other", noRoute))
	mux.Handle("GET /healthz", router.serve("GET /healthz", alive))
	mux.Handle("GET /readyz", router.serve("GET /readyz", router.readiness))
	return mux
}

func allowOnly(methods []string) Handler {
	detail := "This path takes " + strings.Join(methods, " or ") + "."
	return func(_ context.Context, w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Allow", strings.Join(methods, ", "))
		return &Problem{Status: http.StatusMethodNotAllowed, Code: "method_not_allowed", Detail: detail}
	}
}

func noRoute(context.Context, http.ResponseWriter, *http.Request) error { return errNoRoute }

type health struct {
	Status string `json:"status"`
}

func alive(_ context.Context, w http.ResponseWriter, _ *http.Request) error {
	return WriteJSON(w, http.StatusOK, health{"alive"})
}

func (router *Router) readiness(ctx context.Context, w http.ResponseWriter, _ *http.Request) error {
	return Reply(w, health{"ready"}, router.ready(ctx))
}

// serve gives a handler its deadline, its error's answer and its metrics.
func (router *Router) serve(name string, handle Handler) http.Handler {
	succeeded, latency := router.answers.WithLabelValues(name, "ok"), router.latency.WithLabelValues(name)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		if err := handle(ctx, w, r); err == nil {
			succeeded.Inc()
		} else {
			router.answers.WithLabelValues(name, router.refuse(w, r, err)).Inc()
		}
		latency.Observe(time.Since(began).Seconds())
	})
}

// refuse answers with err's refusal. Any other error is ours: it is logged, at
// most once a second, and the caller hears only "unavailable".
func (router *Router) refuse(w http.ResponseWriter, r *http.Request, err error) (code string) {
	if _, begun := errors.AsType[cutShort](err); begun {
		router.log.Warn("an answer failed midway", "route", r.Pattern, "error", err)
		panic(http.ErrAbortHandler) // a cut connection, so that nobody takes half of it for all
	}
	if router.Refuse != nil {
		if code = router.Refuse(w, err); code != "" {
			return code
		}
	}
	problem, ok := errors.AsType[*Problem](err)
	if !ok {
		problem = errUnavailable
		if r.Context().Err() == nil {
			router.failureLog.Do(func() { router.log.Error("answering 503", "route", r.Pattern, "error", err) })
		}
	}
	own := *problem // many requests may share it
	own.Write(w, &own)
	return problem.Code
}

// ProfileRoute is the pattern of Profile.
const ProfileRoute = "GET /debug/pprof/{profile...}"

// Profile serves Go's profiles. Those that take long extend the write timeout themselves.
func Profile(_ context.Context, w http.ResponseWriter, r *http.Request) error {
	switch r.PathValue("profile") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
	return nil
}
