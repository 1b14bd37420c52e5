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
	writeTimeout = 15 * time.Second
	// drainTimeout lets every request under way get its answer, which takes under 5 s.
	drainTimeout = 6 * time.Second
)

// Serve runs until ctx ends, and then until the requests under way are answered.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    10 * time.Second, // headers included
		WriteTimeout:   writeTimeout,
		IdleTimeout:    2 * time.Minute, // longer than proxies keep theirs, so that they close first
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

// Allow gives a slow request this long from now, in place of the usual few seconds.
func Allow(w http.ResponseWriter, r *http.Request, within time.Duration) (context.Context, context.CancelFunc) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(within + writeTimeout)) // fails only on a closed connection
	return context.WithTimeout(r.Context(), within)
}
