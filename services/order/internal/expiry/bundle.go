package expiry

import (
	"cmp"
	"slices"
	"time"

	"github.com/seckill-go/seckill/services/order/internal/ledger"
)

const (
	bundleSpan      = 100 * time.Millisecond
	timersPerBundle = 128
)

// bundle is timers of one sale that fall due together, and the body of a message.
// A steady trickle of orders makes a timer each; this spares RabbitMQ a message each.
type bundle struct {
	Sale      string  `json:"sale"`
	FirstSeqs []int64 `json:"first_seqs"`

	opened, dueAt time.Time // of its first timer and its last
}

func bundles(timers []ledger.Timer) (all []bundle) {
	for _, timer := range slices.SortedFunc(slices.Values(timers), func(a, b ledger.Timer) int {
		return cmp.Or(cmp.Compare(a.Sale, b.Sale), a.DueAt.Compare(b.DueAt))
	}) {
		if len(all) == 0 || !all[len(all)-1].takes(timer) {
			all = append(all, bundle{Sale: timer.Sale, opened: timer.DueAt})
		}
		last := &all[len(all)-1]
		last.FirstSeqs, last.dueAt = append(last.FirstSeqs, timer.FirstSeq), timer.DueAt
	}
	return all
}

func (b bundle) takes(timer ledger.Timer) bool {
	return timer.Sale == b.Sale && timer.DueAt.Sub(b.opened) <= bundleSpan && len(b.FirstSeqs) < timersPerBundle
}
