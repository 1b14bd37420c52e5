package funnel

import "github.com/go-json-experiment/json"

// Stage is a place in the funnel. A purchase that arrives may pass ThroughGate,
// and ends at exactly one of the others.
type Stage int

// The stages. Redis holds their counts in this order, so new ones go last.
const (
	Arrived Stage = iota
	RefusedInMemory
	LimitedIP
	LimitedBuyer
	LimitedSale
	ThroughGate
	RefusedByLedger
	Repeated
	Committed
	Failed
)

var stageNames = [...]string{
	"arrived", "refused_in_memory", "limited_ip", "limited_buyer", "limited_sale",
	"through_gate", "refused_by_ledger", "repeated", "committed", "failed",
}

// Counts are purchases by Stage.
type Counts [len(stageNames)]int64

// MarshalJSON writes an object with a member for each stage.
func (c Counts) MarshalJSON() ([]byte, error) {
	byName := map[string]int64{}
	for stage, name := range stageNames {
		byName[name] = c[stage]
	}
	return json.Marshal(byName, json.Deterministic(true))
}
