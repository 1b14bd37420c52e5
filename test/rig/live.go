package rig

import (
	"fmt"
	"maps"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

// Live is a sale's live view.
type Live struct {
	Funnel     map[string]int
	LastMinute map[string]int `json:"last_minute"`
	History    []Item
	Addresses  []Refused `json:"refused_addresses"`
	Buyers     []Refused `json:"refused_buyers"`
}

// Refused is an address or a buyer among those refused most.
type Refused struct {
	Who   string
	Times int
}

// AwaitFunnel waits until the stages that want names have those counts.
func (in *Instance) AwaitFunnel(sale string, want map[string]int) (live Live) {
	in.t.Helper()
	servertest.Eventually(in.t, 15*time.Second, func() error {
		answer := in.Admin("GET", "/sales/"+sale+"/live", "")
		live = Decode[Live](in.t, answer)
		got := maps.Clone(live.Funnel)
		if maps.DeleteFunc(got, func(stage string, _ int) bool {
			_, named := want[stage]
			return !named
		}); !maps.Equal(got, want) {
			return fmt.Errorf("got %s with the funnel %v, want %v", answer, live.Funnel, want)
		}
		return nil
	})
	return live
}
