package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"math"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("").Funcs(template.FuncMap{
	"number": number,
	"round":  func(f float64) int { return int(math.Round(f)) },
	"nth":    func(i int) int { return i + 1 },
}).Parse(pageText))

// gap is a value that is not known, where a line breaks.
var gap = math.NaN()

// Page is one HTML file that needs no other, and no script.
func (r *Result) Page() ([]byte, error) {
	var html bytes.Buffer
	err := page.Execute(&html, struct {
		*Result
		Charts []*chart
	}{r, append([]*chart{r.rateChart(), r.latencyChart(), r.answersChart()}, r.stockCharts()...)})
	return html.Bytes(), err
}

func (r *Result) rateChart() *chart {
	return r.chart("Purchases a second", linear,
		series{"answered", "blue", func(s Sample) float64 { return s.Rate }},
		series{"failed: a 5xx or no answer", "red", func(s Sample) float64 { return float64(s.Failed) / s.Seconds }})
}

func (r *Result) latencyChart() *chart {
	// No purchase is answered in no time, so 0 means that there was none.
	known := func(ms float64) float64 {
		if ms == 0 {
			return gap
		}
		return ms
	}
	return r.chart("Latency of purchases in milliseconds, bots left out", logarithmic,
		series{"max", "grey", func(s Sample) float64 { return known(s.Latency.Max) }},
		series{"p99", "orange", func(s Sample) float64 { return known(s.Latency.P99) }},
		series{"p90", "purple", func(s Sample) float64 { return known(s.Latency.P90) }},
		series{"p50", "blue", func(s Sample) float64 { return known(s.Latency.P50) }})
}

var colourOf = map[string]string{
	"created": "green", "repeated": "teal", "sold_out": "blue", "limit_reached": "purple",
	"rate_limited": "orange", "unavailable": "red", "no_answer": "brown",
}

func (r *Result) answersChart() *chart {
	var all []series
	for _, code := range mostFirst(r.Answers) {
		if code != "paused" { // that is the probe, before the chart begins
			all = append(all, series{code, colourOf[code], func(s Sample) float64 {
				return float64(s.Answers[code]) / s.Seconds
			}})
		}
	}
	return r.chart("Answers to purchases a second, by code", linear, all...)
}

// stockCharts are two, because either figure can dwarf the other.
func (r *Result) stockCharts() []*chart {
	units := func(of func(*Stock) int64) func(Sample) float64 {
		return func(s Sample) float64 {
			if s.Stock == nil {
				return gap
			}
			return float64(of(s.Stock))
		}
	}
	return []*chart{
		r.chart("Units taken", linear,
			series{"held", "orange", units(func(s *Stock) int64 { return s.Held })},
			series{"sold", "green", units(func(s *Stock) int64 { return s.Sold })}),
		r.chart("Units available", linear,
			series{"at the end, the drill takes away what is left", "blue", units(func(s *Stock) int64 {
				return s.Available
			})}),
	}
}
