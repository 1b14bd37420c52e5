package web

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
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
			ctx, cancel := Allow(r, time.Minute)
			defer cancel()
			<-ctx.Done()
		}
	})
	for name, test := range map[string]struct {
		send   string
		readAt time.Duration
		want   string
		ends   time.Duration
	}{
		"silence":                 {ends: 10 * time.Second},
		"half the headers":        {send: "GET / HTTP/1.1\r\nHost: x\r\n", ends: 10 * time.Second},
		"half a body":             {send: "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{", want: "400", ends: 10 * time.Second},
		"an answer left unread":   {send: "GET / HTTP/1.1\r\nHost: x\r\n\r\n", readAt: 17 * time.Second, ends: 17 * time.Second},
		"idleness":                {send: "GET / HTTP/1.1\r\nHost: x\r\n\r\n", want: "200", ends: 2 * time.Minute},
		"idleness after a minute": {send: "GET /long HTTP/1.1\r\nHost: x\r\n\r\n", want: "200", ends: 3 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				listener := make(pipes)
				go func() { _ = Serve(t.Context(), listener, handler, slog.New(slog.DiscardHandler)) }()
				caller, served := net.Pipe()
				listener <- served
				began := time.Now()
				_, _ = io.WriteString(caller, test.send)
				time.Sleep(test.readAt)
				answer, _ := io.ReadAll(caller)
				if status := strings.TrimPrefix(string(answer), "HTTP/1.1 "); status[:min(3, len(status))] != test.want {
					t.Errorf("got %q, want the status %q", answer, test.want)
				}
				if took := time.Since(began); took < test.ends || took > test.ends+2*time.Second {
					t.Errorf("the connection ended after %v, want %v", took, test.ends)
				}
			})
		})
	}
}
