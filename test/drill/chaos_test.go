//go:build long

package drill

import (
	"strings"
	"testing"

	"github.com/seckill-go/seckill/test/rig"
)

// Each run starts its own servers, and they take turns because each wants the whole machine.
func TestChaosKeepsThePromises(t *testing.T) {
	for _, c := range []struct {
		name, args string
		rounds     int
	}{
		{"every fault of single servers", "", 17},
		{"a mix", "--mix=4", 4},
		{"Sentinel, RabbitMQ and MySQL clusters", "redis-sentinel-failover rabbitmq-node-kill mysql-failover", 3},
		{"Redis Cluster", "redis-cluster-failover", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := rig.Unmigrated(t).Drill(nil, strings.Fields("chaos --seed=1 --rate=200 "+c.args)...).Passed(t)
			if len(result.Faults) != c.rounds || result.Checked.Shipments == 0 {
				t.Errorf("%d rounds, want %d; checked %+v", len(result.Faults), c.rounds, result.Checked)
			}
		})
	}
}
