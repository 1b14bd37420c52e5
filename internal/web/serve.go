package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// drainTimeout lets every request under way get its answer, which takes under 5 s.
const drainTimeout = 6 * time.Second

// Serve runs until ctx ends, and then until the requests under way are answered.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	var connections timeouts
	server := &http.Server{
		Handler:        handler,
		ConnContext:    connections.opened,
		ConnState:      connections.moved,
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	for seconds := time.Tick(time.Second); ctx.Err() == nil; {
		select {
		case err := <-failed:
			return err
		case <-seconds:
			connections.countDown()
		case <-ctx.Done():
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
