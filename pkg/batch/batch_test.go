package batch_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/seckill-go/seckill/pkg/batch"
)

func Example() {
	squares := batch.New(func(_ string, calls []*batch.Call[int, int]) error {
		for _, call := range calls { // one query would serve them all
			call.Out = call.In * call.In
		}
		return nil
	}, batch.Options[int]{})
	defer squares.Close()

	fmt.Println(squares.Do(context.Background(), "shard-1", 7))
	// Output: 49 <nil>
}

// held is a Batcher whose first batch, of the call 0, runs until finish.
type held struct {
	*batch.Batcher[string, int, int]
	release chan struct{}
	batches [][]int
}

func hold(t *testing.T, options batch.Options[int]) *held {
	h := &held{release: make(chan struct{})}
	h.Batcher = batch.New(func(_ string, calls []*batch.Call[int, int]) error {
		<-h.release
		var inputs []int
		for _, call := range calls {
			inputs = append(inputs, call.In)
			call.Out = -call.In
		}
		h.batches = append(h.batches, inputs)
		return nil
	}, options)
	h.queue(t.Context(), t, nil, 0)
	return h
}

func (h *held) queue(ctx context.Context, t *testing.T, want error, inputs ...int) {
	for _, in := range inputs {
		go func() {
			if out, err := h.Do(ctx, "key", in); !errors.Is(err, want) || err == nil && out != -in {
				t.Errorf("call %d got %d, %v; want error %v", in, out, err, want)
			}
		}()
		synctest.Wait()
	}
}

func (h *held) finish(t *testing.T, want [][]int) {
	close(h.release)
	h.Close()
	synctest.Wait()
	if !reflect.DeepEqual(h.batches, want) {
		t.Errorf("batches were %v, want %v", h.batches, want)
	}
}

func TestBatchTakesWhatQueuedMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hold(t, batch.Options[int]{MaxBatch: 3})
		h.queue(t.Context(), t, nil, 1, 2, 3, 4)
		h.finish(t, [][]int{{0}, {1, 2, 3}, {4}})
		h.queue(t.Context(), t, batch.ErrClosed, 5)
	})
}

func TestFullLaneRefusesAndLeavesRoomInTheOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hold(t, batch.Options[int]{MaxBatch: 1, MaxWaiting: 2, Urgent: func(in int) bool { return in >= 100 }})
		h.queue(t.Context(), t, nil, 1, 2)
		h.queue(t.Context(), t, batch.ErrFull, 3)
		h.queue(t.Context(), t, nil, 100, 101)
		h.finish(t, [][]int{{0}, {100, 1}, {101, 2}})
	})
}

func TestAbandonedCallIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hold(t, batch.Options[int]{})
		ctx, giveUp := context.WithCancel(t.Context())
		h.queue(ctx, t, context.Canceled, 1)
		h.queue(t.Context(), t, nil, 2)
		giveUp()
		h.finish(t, [][]int{{0}, {2}})
	})
}

func TestSlowKeyHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := errors.New("down")
		b := batch.New(func(key string, _ []*batch.Call[int, int]) error {
			if key == "slow" {
				<-t.Context().Done()
			}
			return failure
		}, batch.Options[int]{})
		go func() { _, _ = b.Do(t.Context(), "slow", 1) }()
		synctest.Wait()
		if _, err := b.Do(t.Context(), "quick", 1); !errors.Is(err, failure) {
			t.Errorf("got %v, want the handler's error", err)
		}
	})
}

func TestOverlapRunsASecondBatchForACrowdOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, served atomic.Int64
		release := make(chan struct{})
		b := batch.New(func(_ string, calls []*batch.Call[int, int]) error {
			running.Add(1)
			<-release
			served.Add(int64(len(calls)))
			return nil
		}, batch.Options[int]{Overlap: true, Inline: true})
		for _, step := range []struct{ callers, running int64 }{{1, 1}, {10, 1}, {100, 2}, {100, 2}} {
			for range step.callers {
				go func() { _, _ = b.Do(t.Context(), "key", 0) }()
			}
			if synctest.Wait(); running.Load() != step.running {
				t.Errorf("%d batches run, want %d", running.Load(), step.running)
			}
		}
		close(release)
		if b.Close(); served.Load() != 211 {
			t.Errorf("%d of 211 calls were served", served.Load())
		}
	})
}

func TestKeyThatWaitsForItsTurnGoesOnGathering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, sizes := make(chan struct{}), map[string][]int{}
		b := batch.New(func(key string, calls []*batch.Call[int, int]) error {
			<-release
			sizes[key] = append(sizes[key], len(calls))
			return nil
		}, batch.Options[int]{MaxRunning: 1})
		for _, key := range []string{"a", "b", "b", "b"} {
			go func() { _, _ = b.Do(t.Context(), key, 0) }()
			synctest.Wait()
		}
		close(release)
		b.Close()
		if got := fmt.Sprint(sizes); got != "map[a:[1] b:[3]]" {
			t.Errorf("the batches were %s", got)
		}
	})
}

func TestPanicFailsOnlyItsOwnBatch(t *testing.T) {
	for _, options := range []batch.Options[int]{{}, {Inline: true}, {Inline: true, Overlap: true, MaxRunning: 1}} {
		synctest.Test(t, func(t *testing.T) {
			b := batch.New(func(_ string, calls []*batch.Call[int, int]) error {
				calls[0].Out = 12 / calls[0].In
				return nil
			}, options)
			_, err := b.Do(t.Context(), "key", 0)
			if !errors.Is(err, batch.ErrPanic) || !strings.Contains(err.Error(), "divide by zero") {
				t.Errorf("%+v: the call that panicked got %v", options, err)
			}
			if out, err := b.Do(t.Context(), "key", 4); out != 3 || err != nil {
				t.Errorf("%+v: the next call got %d, %v", options, out, err)
			}
			b.Close() // the bubble fails the test if this hangs
		})
	}
}
