package funnel

import (
	"cmp"
	"slices"
)

const (
	frequentSize = 1000
	reportedSize = 50
)

// frequent finds who is refused most among any number, in fixed memory, by Misra
// and Gries's method. A count is never too high, and is too low by at most a
// thousandth of all that were added.
type frequent map[string]int64

func (f frequent) add(who string) {
	if len(f) < frequentSize || f[who] > 0 {
		f[who]++
		return
	}
	// Each step of this loop undoes an earlier add, so adds take constant time on average.
	for other, times := range f {
		if times == 1 {
			delete(f, other)
		} else {
			f[other] = times - 1
		}
	}
}

func (f frequent) top() []Refused {
	all := make([]Refused, 0, len(f))
	for who, times := range f {
		all = append(all, Refused{who, times})
	}
	slices.SortFunc(all, func(a, b Refused) int { return cmp.Compare(b.Times, a.Times) })
	return all[:min(len(all), reportedSize)]
}
