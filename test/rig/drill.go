package rig

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

// DrillResult is what seckill-drill prints with --json, and all else that it printed.
type DrillResult struct {
	Exit   int    `json:"-"`
	Output string `json:"-"`

	OK              bool
	Sale            string
	Failures, Notes []string
	Promises        []struct {
		Promise, Verdict string
		Breaches         []struct {
			Kind     string
			Concerns []string
		}
	}
	Attempts    int `json:"purchase_attempts"`
	Answers     map[string]int
	RateLimited map[string]int `json:"rate_limited"`
	Checked     struct{ Orders, Paid, Cancelled, Expired, Shipments int }
	Capacity    *DrillFigures
	NoCapacity  string `json:"no_capacity"`
	Ramp        []DrillFigures
	Faults      []struct{ Name string }
}

// DrillFigures are a wave's.
type DrillFigures struct {
	Buyers  int
	Planned int `json:"planned_buyers_per_second"`
	Held    bool
}

// Drill runs seckill-drill to its end.
func (d *Deployment) Drill(overrides []string, args ...string) (result DrillResult) {
	d.t.Helper()
	process := d.SpawnProgram("seckill-drill", overrides, append(args, "--json")...)
	var err error
	result.Exit, err = process.Wait(d.t.Context())
	servertest.Check(d.t, err)
	for line := range strings.Lines(process.Output()) {
		if strings.HasPrefix(line, "{") {
			servertest.Check(d.t, json.Unmarshal([]byte(line), &result))
		} else {
			result.Output += line
		}
	}
	return result
}

// Passed ends the test unless the drill passed.
func (r DrillResult) Passed(t testing.TB) DrillResult {
	t.Helper()
	if r.Exit != 0 || !r.OK {
		t.Fatalf("exit %d: %q %+v", r.Exit, r.Failures, r.Promises)
	}
	return r
}
