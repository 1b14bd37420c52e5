package client

import (
	"context"
	"net/http"
	"time"
)

// DeadLetter is a message that was parked.
type DeadLetter struct {
	ID       string    `json:"id"`
	Queue    string    `json:"queue"`
	Reason   string    `json:"reason"`
	ParkedAt time.Time `json:"parked_at"`
	Body     string    `json:"body"`
}

// DeadLetters are the oldest dead letters, up to 1,000, and how many there are in all.
type DeadLetters struct {
	DeadLetters []DeadLetter `json:"dead_letters"`
	Total       int          `json:"total"`
}

type chosen struct {
	IDs []string `json:"ids,omitempty"`
}

// counted is the answer to any of the calls below.
type counted struct{ Replayed, Discarded, Events int }

// DeadLetters lists what is parked.
func (a Admin) DeadLetters(ctx context.Context) (DeadLetters, error) {
	return call[DeadLetters](ctx, a.caller, request{method: http.MethodGet, path: "/dead-letters?limit=1000"})
}

// ReplayDeadLetters tries those that are named again or, with no ids, all. It returns how many it found.
func (a Admin) ReplayDeadLetters(ctx context.Context, ids ...string) (int, error) {
	n, err := call[counted](ctx, a.caller,
		request{method: http.MethodPost, path: "/dead-letters/replay", body: chosen{ids}, slow: true})
	return n.Replayed, err
}

// DiscardDeadLetters deletes those that are named, and returns how many it found.
func (a Admin) DiscardDeadLetters(ctx context.Context, ids ...string) (int, error) {
	n, err := call[counted](ctx, a.caller,
		request{method: http.MethodPost, path: "/dead-letters/discard", body: chosen{ids}, slow: true})
	return n.Discarded, err
}

// ReplayEvents has a sale's events published again, with the same ids, and returns how many.
func (a Admin) ReplayEvents(ctx context.Context, sale string) (int, error) {
	n, err := call[counted](ctx, a.caller,
		request{method: http.MethodPost, path: "/sales/" + segment(sale) + "/events/replay", slow: true})
	return n.Events, err
}
