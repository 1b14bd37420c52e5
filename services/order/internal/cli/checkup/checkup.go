// Package checkup tries the three servers and the secrets, and says what would
// break a promise or slow a sale. It changes nothing that lasts.
package checkup

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Level is how bad a Finding is.
type Level string

// The levels. Fail breaks a promise or keeps the service from its work.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// Finding is the result of one check.
type Finding struct {
	Level  Level  `json:"level"`
	Check  string `json:"check"`
	Detail string `json:"detail"`
}

// Report is findings, in the order they were made.
type Report []Finding

func (r *Report) add(level Level, check, format string, args ...any) {
	*r = append(*r, Finding{level, check, fmt.Sprintf(format, args...)})
}

// Count is how many findings are of a level.
func (r Report) Count(level Level) (n int) {
	for _, finding := range r {
		if finding.Level == level {
			n++
		}
	}
	return n
}

var versionNumbers = regexp.MustCompile(`^(\d+)\.(\d+)`)

// version warns of a server older than major.minor.
func (r *Report) version(check, version string, major, minor int) {
	have := []int{0, 0}
	if numbers := versionNumbers.FindStringSubmatch(version); numbers != nil {
		have[0], _ = strconv.Atoi(numbers[1])
		have[1], _ = strconv.Atoi(numbers[2])
	}
	if slices.Compare(have, []int{major, minor}) < 0 {
		r.add(Warn, check, "Version %s is older than %d.%d, the oldest that seckill is tested on. Upgrade it.",
			version, major, minor)
	} else {
		r.add(OK, check, "Version %s.", version)
	}
}

const (
	maxSkew      = time.Second
	maxRoundTrip = 2 * time.Millisecond
)

// timing compares a server's clock with ours, by the quickest of a few round trips.
func (r *Report) timing(server, skewMatters string, clock func() (time.Time, error)) error {
	roundTrip, skew := time.Hour, time.Duration(0)
	for range 10 {
		asked := time.Now()
		now, err := clock()
		if err != nil {
			return err
		}
		if took := time.Since(asked); took < roundTrip {
			roundTrip, skew = took, now.Sub(asked.Add(took/2)).Abs()
		}
	}
	if skew > maxSkew+roundTrip {
		r.add(Warn, server+" clock", "It is %v from this machine's. %s Run NTP on both.",
			skew.Round(time.Millisecond), skewMatters)
	} else {
		r.add(OK, server+" clock", "Within %v of this machine's.", maxSkew)
	}
	if roundTrip = roundTrip.Round(10 * time.Microsecond); roundTrip > maxRoundTrip {
		r.add(Warn, server+" distance",
			"A round trip takes %v, and each batch of purchases makes two. Move the service closer.", roundTrip)
	} else {
		r.add(OK, server+" distance", "A round trip takes %v.", roundTrip)
	}
	return nil
}
