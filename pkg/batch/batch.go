// Package batch lets concurrent callers share one round trip.
//
// Calls with the same key run one batch at a time, unless Overlap is set. A batch
// is whatever queued while the last one ran, so batches grow with the load and a
// lone caller waits for nothing. A key with no calls costs no goroutine and no memory.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
)

var (
	// ErrFull means that the key's queue is at its bound. The call did not run.
	ErrFull = errors.New("batch: too many calls are waiting")
	// ErrClosed means that the call came after Close. It did not run.
	ErrClosed = errors.New("batch: closed")
	// ErrPanic means that the handler panicked, perhaps after doing some of its work.
	// The error that wraps it has the cause and the stack.
	ErrPanic = errors.New("batch: the handler panicked")
)

// Options bound a Batcher. The zero value is ready to use.
type Options[In any] struct {
	// MaxBatch is the most calls that one batch takes from each lane (1,024).
	MaxBatch int
	// MaxWaiting is the most calls that wait in each lane of a key (16,384).
	MaxWaiting int
	// MaxRunning, if set, is the most batches that run at once, over all keys. Set it
	// to what the server takes: a key that must wait then goes on gathering calls.
	MaxRunning int
	// Urgent puts a call in a lane of its own, so that neither kind of call can
	// crowd out the other. Urgent calls come first in a batch.
	Urgent func(In) bool
	// Inline lets a caller who finds its key idle run the batch on its own
	// goroutine. That saves a lone caller two hand-overs, but it cannot leave when
	// its context ends, so this is for handlers that are always quick.
	Inline bool
	// Overlap lets a second batch of a key start while one runs, if many calls are
	// waiting, so that a distant server need not sit idle between the two.
	Overlap bool
}

// Call is one caller's part of a batch. The handler reads In and sets Out or Err.
type Call[In, Out any] struct {
	In  In
	Out Out
	Err error

	ctx     context.Context
	dropped error
}

// Abandoned reports whether the caller has given up, and if so the call must not
// run. Such calls never enter a batch; a handler that has waited long, say for a
// lock, may want to ask again.
func (c *Call[In, Out]) Abandoned() bool {
	c.dropped = c.ctx.Err()
	return c.dropped != nil
}

// Handler runs one batch. If it returns an error or panics, every call gets an error.
// It serves many callers, so it has no caller's context and must bound its own time.
type Handler[K comparable, In, Out any] func(key K, calls []*Call[In, Out]) error

// Batcher gathers calls by key and hands them to a Handler.
type Batcher[K comparable, In, Out any] struct {
	options Options[In]
	handle  Handler[K, In, Out]
	running sync.WaitGroup
	turns   chan struct{} // has room for MaxRunning

	mu     sync.Mutex
	queues map[K]*queue[In, Out]
	closed bool
}

// New returns a Batcher that runs its batches with handle.
func New[K comparable, In, Out any](handle Handler[K, In, Out], options Options[In]) *Batcher[K, In, Out] {
	options.MaxBatch = cmp.Or(options.MaxBatch, 1024)
	options.MaxWaiting = cmp.Or(options.MaxWaiting, 16384)
	return &Batcher[K, In, Out]{
		options: options, handle: handle,
		turns: make(chan struct{}, options.MaxRunning), queues: map[K]*queue[In, Out]{},
	}
}

// Do runs in as part of a batch that begins after Do was called. If ctx ends
// first, Do returns its error at once, and the call may or may not have run.
func (b *Batcher[K, In, Out]) Do(ctx context.Context, key K, in In) (Out, error) {
	var none Out
	call := &Call[In, Out]{In: in, ctx: ctx}
	q, done, isWorker, err := b.enqueue(key, call)
	if err != nil {
		return none, err
	}
	if isWorker && b.options.Inline {
		isWorker = b.runBatch(key, q)
	}
	if isWorker {
		go b.work(key, q)
	}
	select {
	case <-done:
		if call.dropped != nil {
			return none, call.dropped
		}
		return call.Out, call.Err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Close refuses new calls and waits for the queued ones to finish.
func (b *Batcher[K, In, Out]) Close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.running.Wait()
}

// fullBatch is enough calls to be worth a round trip as they are.
const fullBatch = 48

// enqueue queues a call. If its key needs another worker, the caller must start one.
func (b *Batcher[K, In, Out]) enqueue(
	key K, call *Call[In, Out],
) (q *queue[In, Out], done <-chan struct{}, isWorker bool, err error) {
	lane := 1
	if b.options.Urgent != nil && b.options.Urgent(call.In) {
		lane = 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch q = b.queues[key]; {
	case b.closed:
		return nil, nil, false, ErrClosed
	case q == nil:
		q = new(queue[In, Out])
		b.queues[key] = q
	case q.lanes[lane].waiting >= b.options.MaxWaiting:
		return nil, nil, false, ErrFull
	}
	done = q.lanes[lane].add(call, b.options.MaxBatch)
	if q.workers == 0 || q.workers == 1 && b.options.Overlap && q.waiting() >= fullBatch {
		q.workers++
		b.running.Add(1)
		return q, done, true, nil
	}
	return q, done, false, nil
}

func (b *Batcher[K, In, Out]) work(key K, q *queue[In, Out]) {
	for more := true; more; {
		more = b.runBatch(key, q)
	}
}

// runBatch runs one batch, and reports whether this worker has another to run.
func (b *Batcher[K, In, Out]) runBatch(key K, q *queue[In, Out]) (more bool) {
	if cap(b.turns) > 0 {
		b.turns <- struct{}{}
		defer func() { <-b.turns }()
	}
	urgent, ordinary := b.take(q)
	calls := slices.DeleteFunc(slices.Concat(urgent.calls, ordinary.calls), (*Call[In, Out]).Abandoned)
	if err := b.handleSafely(key, calls); err != nil {
		for _, call := range calls {
			call.Err = err
		}
	}
	for _, done := range []chan struct{}{urgent.done, ordinary.done} {
		if done != nil {
			close(done)
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if waiting := q.waiting(); waiting >= fullBatch || waiting > 0 && q.workers == 1 {
		return true
	}
	if q.workers--; q.workers == 0 {
		delete(b.queues, key)
	}
	b.running.Done()
	return false
}

// handleSafely turns a panic into an error, so that the batch's callers are
// answered and the key's next batch runs.
func (b *Batcher[K, In, Out]) handleSafely(key K, calls []*Call[In, Out]) (err error) {
	if len(calls) == 0 {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return b.handle(key, calls)
}

func (b *Batcher[K, In, Out]) take(q *queue[In, Out]) (urgent, ordinary group[In, Out]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return q.lanes[0].take(), q.lanes[1].take()
}
