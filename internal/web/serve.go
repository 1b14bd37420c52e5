package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// readTimeout bounds a request's headers and body together, from its first bytes.
	readTimeout = 10 * time.Second
	// writeTimeout is longer, so that a caller whose body is late can be told so.
	writeTimeout = 15 * time.Second
	// idleTimeout is longer than proxies keep their connections, so that they close first.
	idleTimeout = 2 * time.Minute
	// drainTimeout lets every request under way get its answer, which takes under 5 s.
	drainTimeout = 6 * time.Second
)

// Serve runs until ctx ends, and then until the requests under way are answered.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// WithTimeout gives a slow handler this long, in place of the usual few seconds.
func WithTimeout(timeout time.Duration, handle Handler) Handler {
	return func(_ context.Context, w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		extendWriteTimeout(w, timeout)
		return handle(ctx, w, r)
	}
}

// extendWriteTimeout starts the time that a caller has to read its answer again, after a wait.
func extendWriteTimeout(w http.ResponseWriter, wait time.Duration) {
	// It fails only if the connection is closed, which the next write says too.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(wait + writeTimeout))
}
