package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Text is the result for a terminal.
func (r *Result) Text() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, verdict := range r.Promises {
		fmt.Fprintf(w, "%s\t%s\t%s\n", verdict.Promise, verdict.Title, verdict.Verdict)
	}
	for _, verdict := range r.Promises {
		for _, breach := range verdict.Breaches {
			fmt.Fprintf(w, "\n%s, %d x: %s\n", verdict.Promise, breach.Count, breach.Meaning)
			for _, whom := range breach.Concerns {
				fmt.Fprintf(w, "  %q\n", whom)
			}
		}
	}
	if len(r.Faults) > 0 {
		fmt.Fprintln(w, "\nFault\tLasted\tSold meanwhile\tFailed tries\tLost\tOversold\tStranded\tRecovered in")
	}
	for _, f := range r.Faults {
		fmt.Fprintf(w, "%s\t%.1f s\t%d\t%d\t%d\t%d\t%d\t%.2f s\n",
			f.Name, f.Lasted(), f.Placed, f.Failed, f.Lost, f.Oversold, f.Stranded, f.Recovery)
	}
	fmt.Fprintln(w)
	for _, fact := range r.Facts() {
		fmt.Fprintf(w, "%s\t%s\n", fact.Name, fact.Text)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "Note\t%s\n", note)
	}
	fmt.Fprintf(w, "\n%s", strings.Join(append([]string{r.Headline()}, r.Failures...), " "))
	_ = w.Flush() // a Builder takes everything
	return text.String()
}

// Headline is the result in a few words.
func (r *Result) Headline() string {
	if r.OK {
		return "The drill passed."
	}
	return "The drill failed."
}

// Fact is a line of the summary.
type Fact struct{ Name, Text string }

// Facts are the summary, for the text and the page alike.
func (r *Result) Facts() []Fact {
	c := r.Checked
	facts := []Fact{
		{"Purchases", fmt.Sprintf("%s attempts: %s", number(r.Purchases), byCount(r.Answers))},
		{"Checked", fmt.Sprintf("%s orders (%s paid, %s cancelled, %s expired), %s refunds due, %s shipments",
			number(c.Orders), number(c.Paid), number(c.Cancelled), number(
				c.Expired), number(c.Refunds), number(c.Shipments))},
	}
	if r.NoCapacity != "" {
		facts = append(facts, Fact{"Capacity", "No figure: " + r.NoCapacity + "."})
	} else if f := r.Capacity; f != nil {
		counted := "sending"
		if f.PlannedRate > 0 {
			counted = "the planned time"
		}
		perSecond := func(n int) string { return number(int(float64(n) / f.Seconds)) }
		facts = append(facts,
			Fact{"Capacity", fmt.Sprintf("%s purchases answered a second (%s buyers, %s orders) for %.1f s; %s failed",
				number(int(f.Rate)), perSecond(f.Buyers), perSecond(
					f.Answers["created"]), f.Seconds, number(f.Failed))},
			Fact{"Latency", fmt.Sprintf(
				"p50 %.1f ms, p90 %.1f ms, p99 %.1f ms, p99.9 %.1f ms, max %.1f ms, counted from %s",
				f.Latency.P50, f.Latency.P90, f.Latency.P99, f.Latency.P999, f.Latency.Max, counted)})
	}
	return append(facts, Fact{"Sale", fmt.Sprintf("%s, now ended; --seed %d plays the same crowd", r.Sale, r.Seed)})
}

// Lasted is in seconds.
func (f Fault) Lasted() float64 { return f.Ended - f.Began }

func (s Step) String() string {
	verdict := "missed the goal"
	if s.Held {
		verdict = "held"
	}
	return fmt.Sprintf("%s buyers a second %s: p99 %.1f ms, %s failed.",
		number(s.PlannedRate), verdict, s.Latency.P99, number(s.Failed))
}

// mostFirst sorts codes by their counts.
func mostFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
}

func byCount(counts map[string]int) string {
	var parts []string
	for _, code := range mostFirst(counts) {
		parts = append(parts,
			number(counts[code])+" "+strings.Trim(strconv.Quote(code), `"`)) // the code is the target's text
	}
	return strings.Join(parts, ", ")
}

// number groups the digits of n, which is not negative.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}
