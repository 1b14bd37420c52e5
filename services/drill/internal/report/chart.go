package report

import (
	"fmt"
	"math"
	"strings"
)

// The plot's size in the units of page.html's SVG, which has the labels around it.
const plotWidth, plotHeight = 860.0, 170.0

// chart is lines over the drill's time, laid out for the page.
type chart struct {
	Title        string
	Lines        []line
	Times, Marks []mark
	Bands        []band
}

type (
	line struct{ Name, Colour, Path string }
	mark struct {
		At    float64
		Label string
	}
	// band is a fault.
	band struct {
		X, Width, Middle float64
		Name             string
	}
)

type series struct {
	name, colour string
	value        func(Sample) float64
}

// A scale fits values up to top. It returns round values to label, and the share of the axis that a value reaches.
type scale func(top float64) (marks []float64, share func(float64) float64)

func linear(top float64) ([]float64, func(float64) float64) {
	marks := roundSteps(top, 4)
	return marks, func(value float64) float64 { return value / marks[len(marks)-1] }
}

// logarithmic begins at 1, and draws less as 1.
func logarithmic(top float64) ([]float64, func(float64) float64) {
	marks := []float64{1, 10}
	for marks[len(marks)-1] < top {
		marks = append(marks, 10*marks[len(marks)-1])
	}
	return marks, func(value float64) float64 { return math.Log10(max(value, 1)) / float64(len(marks)-1) }
}

// roundSteps goes from 0 to top or just past it, in up to most steps of 1, 2 or 5 times a power of ten.
func roundSteps(top float64, most int) []float64 {
	step := 1.0
	for i := 0; step*float64(most) < top; i++ {
		step *= []float64{2, 2.5, 2}[i%3]
	}
	marks := []float64{0, step}
	for marks[len(marks)-1] < top {
		marks = append(marks, marks[len(marks)-1]+step)
	}
	return marks
}

func (r *Result) chart(title string, fit scale, all ...series) *chart {
	top, end := 0.0, 1.0
	for _, sample := range r.Samples {
		end = sample.At
		for _, s := range all {
			if value := s.value(sample); value > top {
				top = value
			}
		}
	}
	marks, share := fit(top)
	x := func(at float64) float64 { return math.Round(10*plotWidth*at/end) / 10 }
	y := func(value float64) float64 { return math.Round(10*plotHeight*(1-share(value))) / 10 }

	c := &chart{Title: title}
	for _, value := range marks {
		c.Marks = append(c.Marks, mark{y(value), number(int(value))})
	}
	for _, at := range roundSteps(end, 12) {
		if at <= end {
			c.Times = append(c.Times, mark{x(at), number(int(at)) + " s"})
		}
	}
	for _, f := range r.Faults {
		c.Bands = append(c.Bands, band{x(f.Began), max(1, x(f.Lasted())), x((f.Began + f.Ended) / 2), f.Name})
	}
	for _, s := range all {
		var path strings.Builder
		pen := "M%v %vh0" // h0 draws a dot, for a value that stands alone
		for _, sample := range r.Samples {
			if value := s.value(sample); math.IsNaN(value) {
				pen = "M%v %vh0"
			} else {
				fmt.Fprintf(&path, pen, x(sample.At), y(value))
				pen = "L%v %v"
			}
		}
		c.Lines = append(c.Lines, line{s.name, s.colour, path.String()})
	}
	return c
}
