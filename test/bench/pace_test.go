package bench

import (
	"sync"
	"time"
)

// pacer hands out the requests of an open loop as they fall due. Like the pool of
// an HTTP client, it uses the connection that came free last.
type pacer struct {
	rate  float64
	began time.Time
	last  int

	mu   sync.Mutex
	sent int
	free []chan int
}

func (p *pacer) due(n int) time.Time {
	return p.began.Add(time.Duration(float64(n) / p.rate * float64(time.Second)))
}

// take waits for a request's number. One above last means that there are no more.
func (p *pacer) take(mailbox chan int) int {
	p.mu.Lock()
	p.free = append(p.free, mailbox)
	p.handOut()
	p.mu.Unlock()
	return <-mailbox
}

func (p *pacer) run(over <-chan struct{}) {
	for ticks := time.Tick(time.Millisecond); ; {
		select {
		case <-over:
			return
		case <-ticks:
			p.mu.Lock()
			p.handOut()
			p.mu.Unlock()
		}
	}
}

func (p *pacer) handOut() {
	for now := time.Now(); len(p.free) > 0 && (p.sent >= p.last || !p.due(p.sent+1).After(now)); {
		p.sent++
		p.free[len(p.free)-1] <- p.sent
		p.free = p.free[:len(p.free)-1]
	}
}
