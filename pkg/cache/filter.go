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
	// FalsePositives is the share of unknown keys that get through (0.0001).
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
	absent    *otter.Cache[string, time.Time]
}

// listing is never written once shared, because a bloom.BloomFilter has no lock.
type listing struct {
	bloom   *bloom.BloomFilter
	version string
	began   time.Time
}

const maxAbsentKeys = 10_000

// NewFilter returns a Filter over the keys that list gives.
func NewFilter(list Lister, options FilterOptions) *Filter {
	options.Freshness = cmp.Or(options.Freshness, time.Second)
	options.FalsePositives = cmp.Or(options.FalsePositives, 0.0001)
	f := &Filter{list: list, options: options, absent: otter.Must(&otter.Options[string, time.Time]{MaximumSize: maxAbsentKeys})}
	f.current.Store(&listing{bloom: bloom.New(1, 1)})
	f.refreshes = batch.New(f.refresh, batch.Options[struct{}]{})
	return f
}

// Guard returns ErrNotFound if key is known not to exist, and otherwise calls
// load. It remembers an ErrNotFound from load. If the list is stale and cannot
// be read, it returns that error: a key that exists is never called missing.
func (f *Filter) Guard(ctx context.Context, key string, load func() error) error {
	if current := f.current.Load(); !current.bloom.TestString(key) {
		if f.fresh(current.began) {
			return ErrNotFound
		}
		if _, err := f.refreshes.Do(ctx, struct{}{}, struct{}{}); err != nil {
			return err
		}
		if !f.current.Load().bloom.TestString(key) {
			return ErrNotFound
		}
	}
	if since, ok := f.absent.GetIfPresent(key); ok && f.fresh(since) {
		return ErrNotFound
	}
	began := time.Now()
	err := load()
	if errors.Is(err, ErrNotFound) {
		f.absent.Set(key, began)
	}
	return err
}

func (f *Filter) fresh(began time.Time) bool { return time.Since(began) < f.options.Freshness }

func (f *Filter) refresh(struct{}, []*batch.Call[struct{}, struct{}]) error {
	next := *f.current.Load()
	if f.fresh(next.began) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	next.began = time.Now()
	keys, version, err := f.list(ctx, next.version)
	if err != nil {
		return err
	}
	if version == "" || version != next.version {
		// A filter for a handful of keys is too small to keep its rate.
		next.bloom, next.version = bloom.NewWithEstimates(uint(max(len(keys), 1000)), f.options.FalsePositives), version
		for _, key := range keys {
			next.bloom.AddString(key)
		}
	}
	f.current.Store(&next)
	return nil
}
