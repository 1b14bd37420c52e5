package cache

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/maypok86/otter/v2"

	"github.com/seckill-go/seckill/pkg/batch"
)

// Lister lists every key that exists. A version names one state of that list:
// if it is still known, the Lister may return it with no keys.
type Lister func(ctx context.Context, known string) (keys []string, version string, err error)

// FilterOptions configure a Filter. The zero value is ready to use.
type FilterOptions struct {
	// Freshness is how long the filter's "no" is trusted (1 s). Whoever creates
	// a key should wait this long before telling anyone of it.
	Freshness time.Duration
	// FalsePositives bounds the share of unknown keys that get through (0.0001).
	FalsePositives float64
}

// Filter keeps look-ups of keys that do not exist away from the database: a
// Bloom filter of those that do, and a negative cache for its false positives.
// It refreshes only when asked about a key that it lacks, so an idle one is free.
type Filter struct {
	list      Lister
	options   FilterOptions
	current   atomic.Pointer[listing]
	refreshes *batch.Batcher[struct{}, struct{}, struct{}]
	notes     *otter.Cache[string, note]
}

// note is what we last learnt of one key.
type note struct {
	mayExist bool
	since    time.Time
}

// listing is never written once shared, because a bloom.BloomFilter has no lock.
type listing struct {
	bloom   *bloom.BloomFilter
	version string
	began   time.Time
}

const maxNotes = 10_000

// NewFilter returns a Filter over the keys that list gives. With a nil list it
// is only a negative cache.
func NewFilter(list Lister, options FilterOptions) *Filter {
	options.Freshness = cmp.Or(options.Freshness, time.Second)
	options.FalsePositives = cmp.Or(options.FalsePositives, 0.0001)
	f := &Filter{list: list, options: options, notes: otter.Must(&otter.Options[string, note]{MaximumSize: maxNotes})}
	f.current.Store(&listing{bloom: bloom.New(1, 1)})
	f.refreshes = batch.New(f.refresh, batch.Options[struct{}]{})
	return f
}

// Guard returns ErrNotFound if key is known not to exist, and otherwise calls
// load. It remembers an ErrNotFound from load. If the list is stale and cannot
// be read, it returns that error: a key that exists is never called missing.
func (f *Filter) Guard(ctx context.Context, key string, load func() error) error {
	last, _ := f.notes.GetIfPresent(key)
	if f.fresh(last.since) && !last.mayExist {
		return ErrNotFound
	}
	if f.list != nil && !f.fresh(last.since) {
		if err := f.checkListed(ctx, key); err != nil {
			return err
		}
	}
	began := time.Now()
	err := load()
	if errors.Is(err, ErrNotFound) {
		f.notes.Compute(key, func(last note, _ bool) (note, otter.ComputeOp) {
			if last.since.After(began) { // it was added while we loaded
				return last, otter.CancelOp
			}
			return note{since: began}, otter.WriteOp
		})
	}
	return err
}

// Add lets a new key through in this process at once. Others learn of it within Freshness.
func (f *Filter) Add(key string) { f.notes.Set(key, note{mayExist: true, since: time.Now()}) }

func (f *Filter) checkListed(ctx context.Context, key string) error {
	current := f.current.Load()
	if !f.fresh(current.began) && !current.bloom.TestString(key) {
		if _, err := f.refreshes.Do(ctx, struct{}{}, struct{}{}); err != nil {
			return err
		}
		current = f.current.Load()
	}
	if !current.bloom.TestString(key) {
		return ErrNotFound
	}
	return nil
}

func (f *Filter) fresh(began time.Time) bool { return time.Since(began) < f.options.Freshness }

func (f *Filter) refresh(struct{}, []*batch.Call[struct{}, struct{}]) error {
	next := *f.current.Load()
	if f.fresh(next.began) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), defaultLoadTimeout)
	defer cancel()
	next.began = time.Now()
	keys, version, err := f.list(ctx, next.version)
	if err != nil {
		return err
	}
	if version == "" || version != next.version {
		// Sized with room to spare, so that the rate is a bound and not an average.
		next.bloom = bloom.NewWithEstimates(uint(max(len(keys), 1000)), f.options.FalsePositives/2)
		next.version = version
		for _, key := range keys {
			next.bloom.AddString(key)
		}
	}
	f.current.Store(&next)
	return nil
}
