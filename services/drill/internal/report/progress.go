package report

import (
	"fmt"
	"os"
	"sync"
)

const (
	// logEvery is the seconds between lines of figures in a log.
	logEvery  = 2
	clearLine = "\r\x1b[K"
)

// Progress writes to a terminal, where one line keeps the latest figures, or to a log.
type Progress struct {
	out      *os.File
	terminal bool

	mu            sync.Mutex
	tries, failed int
	stock         Stock
	logged        float64
}

// NewProgress writes to out.
func NewProgress(out *os.File) *Progress {
	info, err := out.Stat()
	return &Progress{
		out: out, terminal: err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb",
	}
}

// Say writes a line that stays.
func (p *Progress) Say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Clear()
	fmt.Fprintf(p.out, format+"\n", args...)
}

// Clear takes the figures off a terminal.
func (p *Progress) Clear() {
	if p.terminal {
		fmt.Fprint(p.out, clearLine)
	}
}

// Show writes the latest figures.
func (p *Progress) Show(s Sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, n := range s.Answers {
		p.tries += n
	}
	if p.failed += s.Failed; s.Stock != nil {
		p.stock = *s.Stock
	}
	line := fmt.Sprintf("%4.0f s %9s tries %7s/s  p99 %4.0f ms  %s failed  %s held  %s sold",
		s.At, number(p.tries), number(int(s.Rate)), s.Latency.P99,
		number(p.failed), number(int(p.stock.Held)), number(int(p.stock.Sold)))
	if p.terminal {
		fmt.Fprint(p.out, clearLine, line)
	} else if s.At-p.logged >= logEvery {
		p.logged = s.At
		fmt.Fprintln(p.out, line)
	}
}
