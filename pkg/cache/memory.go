package cache

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
)

// entry is a value with its times, by this process's clock.
type entry[V any] struct {
	value                        V
	checked, freshUntil, expires time.Time
}

// memory is a process's copies. It counts invalidations, so that a fetch which
// began before one cannot store its result after it. Keys share the counters:
// that bounds them, and at worst costs another fetch.
type memory[V any] struct {
	entries *otter.Cache[string, entry[V]]
	seed    maphash.Seed

	mu     sync.Mutex
	epochs [1024]uint64
}

func newMemory[V any](maxEntries int) *memory[V] {
	return &memory[V]{
		entries: otter.Must(&otter.Options[string, entry[V]]{MaximumSize: maxEntries}), seed: maphash.MakeSeed(),
	}
}

func (m *memory[V]) get(key string) (entry[V], bool) { return m.entries.GetIfPresent(key) }

func (m *memory[V]) epoch(key string) *uint64 {
	return &m.epochs[maphash.String(m.seed, key)%uint64(len(m.epochs))]
}

// reserve returns a function that stores an entry, unless key is invalidated first.
func (m *memory[V]) reserve(key string) (store func(entry[V])) {
	m.mu.Lock()
	defer m.mu.Unlock()
	began := *m.epoch(key)
	return func(e entry[V]) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if *m.epoch(key) == began {
			m.entries.Set(key, e)
		}
	}
}

func (m *memory[V]) invalidate(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*m.epoch(key)++
	m.entries.Invalidate(key)
}
