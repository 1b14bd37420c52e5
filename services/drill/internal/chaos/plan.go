package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// The faults that decide how a stack's servers are laid out.
const (
	sentinelFailover = "redis-sentinel-failover"
	clusterFailover  = "redis-cluster-failover"
	nodeKill         = "rabbitmq-node-kill"
	mysqlFailover    = "mysql-failover"
)

// Round is faults that begin together. They harm different parts.
type Round struct {
	Faults []Fault
	Span   time.Duration
}

func (r Round) String() string {
	var names []string
	for _, fault := range r.Faults {
		names = append(names, fault.Name)
	}
	return strings.Join(names, " + ")
}

// Plan is rounds, one after another.
type Plan []Round

func singleServerFaults() []Fault {
	return slices.DeleteFunc(slices.Clone(Faults), func(f Fault) bool { return f.Cluster })
}

// Named is a round for each name, or for each fault that needs no cluster. "a+b" is two at once.
func Named(names []string, span time.Duration) (plan Plan, _ error) {
	if len(names) == 0 {
		for _, fault := range singleServerFaults() {
			names = append(names, fault.Name)
		}
	}
	earlier := map[string]Fault{} // by part
	for _, together := range strings.Fields(strings.ReplaceAll(strings.Join(names, " "), ",", " ")) {
		round := Round{Span: span}
		for name := range strings.SplitSeq(together, "+") {
			i := slices.IndexFunc(Faults, func(f Fault) bool { return f.Name == name })
			if i < 0 {
				return nil, fmt.Errorf("there is no fault %q; --list names them", name)
			}
			fault := Faults[i]
			if other, ok := earlier[fault.part]; ok && (other.Cluster || fault.Cluster) {
				return nil, fmt.Errorf("%s and %s cannot share a run: a cluster's fault must be the only one of %s",
					other.Name, name, fault.part)
			}
			if round.harms(fault.part) {
				return nil, fmt.Errorf("%s harms one part twice at once", together)
			}
			earlier[fault.part], round.Faults = fault, append(round.Faults, fault)
		}
		plan = append(plan, round)
	}
	return plan, nil
}

// Mix is rounds of one or two faults, each lasting from a third of span to twice it.
func Mix(seed uint64, rounds int, span time.Duration) (plan Plan) {
	random, faults := rand.New(rand.NewPCG(seed, 0)), singleServerFaults()
	for range rounds {
		round := Round{Span: span/3 + time.Duration(random.Int64N(int64(2*span-span/3)))}
		for size := 1 + random.IntN(2); len(round.Faults) < size; {
			if fault := faults[random.IntN(len(faults))]; !round.harms(fault.part) {
				round.Faults = append(round.Faults, fault)
			}
		}
		plan = append(plan, round)
	}
	return plan
}

func (r Round) harms(part string) bool {
	return slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.part == part })
}

func (p Plan) has(name string) bool {
	return slices.ContainsFunc(p, func(r Round) bool {
		return slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Name == name })
	})
}
