// Package gauges publishes figures that must be asked of a server. They are read
// when Prometheus scrapes, so they cost nothing if it does not.
package gauges

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	readTimeout = 10 * time.Second
	// scrapeTimeout is how long a scrape waits before it takes the figures of the last read.
	scrapeTimeout = 500 * time.Millisecond
	// A read is reused for restFactor times as long as it took, so that scrapes cannot load a server.
	restFactor = 50
	maxRest    = time.Minute
)

// Gauge is a metric's name, help and labels.
type Gauge struct{ desc *prometheus.Desc }

// New describes a Gauge.
func New(name, help string, labels ...string) Gauge {
	return Gauge{prometheus.NewDesc(name, help, labels, nil)}
}

// Set records one figure of a read.
type Set func(gauge Gauge, value float64, labels ...string)

// Watch publishes what read sets, and as up{server} whether it succeeded.
func Watch(registry prometheus.Registerer, up Gauge, server string, read func(context.Context, Set) error) {
	registry.MustRegister(&watcher{up: up, server: server, read: read})
}

type watcher struct {
	up     Gauge
	server string
	read   func(context.Context, Set) error

	mu      sync.Mutex
	last    []prometheus.Metric
	reading chan struct{} // closed when the latest read ends
	next    time.Time
}

func (*watcher) Describe(chan<- *prometheus.Desc) {}

func (w *watcher) Collect(metrics chan<- prometheus.Metric) {
	select {
	case <-w.refresh():
	case <-time.After(scrapeTimeout):
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, metric := range w.last {
		metrics <- metric
	}
}

func (w *watcher) refresh() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Now().After(w.next) {
		w.reading, w.next = make(chan struct{}), time.Now().Add(maxRest)
		go w.run(w.reading)
	}
	return w.reading
}

func (w *watcher) run(done chan struct{}) {
	defer close(done)
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	var found []prometheus.Metric
	set := func(gauge Gauge, value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(gauge.desc, prometheus.GaugeValue, value, labels...); err == nil {
			found = append(found, metric)
		}
	}
	up, rest := 0.0, time.Duration(0)
	if w.read(ctx, set) == nil {
		up, rest = 1, min(restFactor*time.Since(began), maxRest)
	}
	set(w.up, up, w.server)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.last, w.next = found, time.Now().Add(rest)
}
