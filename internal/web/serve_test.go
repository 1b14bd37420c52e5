package web

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener that needs no network, so that a test's clock can run ahead.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return nil }

func TestSlowCallersAreCutOff(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err != nil {
			w.WriteHeader(http.StatusBadRequest)
		} else if r.URL.Path == "/long" {
			_ = WithTimeout(time.Minute, func(ctx context.Context, _ http.ResponseWriter, _ *http.Request) error {
				<-ctx.Done()
				return nil
			})(r.Context(), w, r)
		}
	})
	const (
		half = "GET / HTTP/1.1\r\nHost: x\r\n"
		get  = half + "\r\n"
		post = "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n"
	)
	for name, test := range map[string]struct {
		send   string
		readAt time.Duration
		want   string
		ends   time.Duration
	}{
		"silence":               {ends: 10 * time.Second},
		"half the headers":      {send: half, ends: 10 * time.Second},
		"half a body":           {send: post + "{", want: "400", ends: 10 * time.Second},
		"an answer left unread": {send: get, readAt: 17 * time.Second, ends: 17 * time.Second},
		"idleness":              {send: get, want: "200", ends: 2 * time.Minute},
		"idleness after a minute": {
			send: strings.Replace(get, "/", "/long", 1), want: "200", ends: 3 * time.Minute,
		},
		"half the headers of a second request": {send: get + half, want: "200", ends: 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				listener := make(pipes)
				var serving sync.WaitGroup
				serving.Go(func() { _ = Serve(t.Context(), listener, handler, slog.New(slog.DiscardHandler)) })
				t.Cleanup(serving.Wait) // the bubble's clock stops with the test, and a shutdown needs it
				caller, served := net.Pipe()
				listener <- served
				began := time.Now()
				_, _ = io.WriteString(caller, test.send)
				time.Sleep(test.readAt)
				answer, _ := io.ReadAll(caller)
				status := strings.TrimPrefix(string(answer), "HTTP/1.1 ")
				if status[:min(3, len(status))] != test.want {
					t.Errorf("got %q, want the status %q", answer, test.want)
				}
				if took := time.Since(began); took < test.ends || took > test.ends+2*time.Second {
					t.Errorf("the connection ended after %v, want %v", took, test.ends)
				}
			})
		})
	}
}
