package web

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// The seconds that a connection may spend in each state.
var patienceIn = map[http.ConnState]int64{
	http.StateNew:    10,  // until its first headers are in
	http.StateActive: 10,  // for a body and its answer
	http.StateIdle:   120, // longer than proxies keep theirs, so that they close first
}

// lastWords is the seconds between a connection's last read and its close, in which it can be told why.
const lastWords = 5

// timeouts ends the connections of slow or silent callers, by counting down once a second.
// http.Server's own would set four timers a request: a twentieth of the cost of a refusal.
type timeouts struct {
	left sync.Map // of each net.Conn, its seconds as an *atomic.Int64
}

type secondsLeftKey struct{}

func (t *timeouts) opened(ctx context.Context, conn net.Conn) context.Context {
	left := new(atomic.Int64)
	left.Store(patienceIn[http.StateNew])
	t.left.Store(conn, left)
	return context.WithValue(ctx, secondsLeftKey{}, left)
}

func (t *timeouts) moved(conn net.Conn, state http.ConnState) {
	if seconds, open := patienceIn[state]; !open {
		t.left.Delete(conn)
	} else if left, ok := t.left.Load(conn); ok {
		left.(*atomic.Int64).Store(seconds)
	}
}

func (t *timeouts) countDown() {
	for conn, left := range t.left.Range {
		switch left.(*atomic.Int64).Add(-1) {
		case -1:
			_ = conn.(net.Conn).SetReadDeadline(time.Now()) // it fails only on a closed connection
		case -1 - lastWords:
			_ = conn.(net.Conn).Close()
		}
	}
}

// Allow gives a slow request this long from now, in place of the usual few seconds.
func Allow(r *http.Request, within time.Duration) (context.Context, context.CancelFunc) {
	if left, ok := r.Context().Value(secondsLeftKey{}).(*atomic.Int64); ok {
		left.Store(int64(within.Seconds()) + patienceIn[http.StateActive] + lastWords)
	}
	return context.WithTimeout(r.Context(), within)
}
