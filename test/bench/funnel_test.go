package bench

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// BenchmarkFunnelCost profiles an instance under a crowd, and gives the share of its processor
// time that went to the live funnel. Losers are its worst case: their answers are the cheapest,
// and each is a new buyer and address to rank.
func BenchmarkFunnelCost(b *testing.B) {
	const winners, losers = 200_000, 500_000
	in := rig.New(b).Start()
	in.CreateSale("hot", winners, limits, `"payment_window":"1h"`)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(funnelShare(b, in, purchases("hot", 0, winners), http.StatusCreated), "of-orders-%")
	b.ReportMetric(funnelShare(b, in, purchases("hot", winners, losers), http.StatusConflict), "of-sold-out-%")
	in.AwaitFunnel("hot", map[string]int{"arrived": winners + losers, "committed": winners})
}

func funnelShare(b *testing.B, in *rig.Instance, requests *crowd, want int) float64 {
	profile := make(chan rig.Answer)
	go func() {
		profile <- in.Send("GET", in.AdminURL+"/debug/pprof/profile?seconds=12", "", "Authorization", "Bearer "+rig.AdminToken)
	}()
	requests.send(b, in.URL, connections, want)
	file := filepath.Join(b.TempDir(), "cpu.prof")
	servertest.Check(b, os.WriteFile(file, []byte((<-profile).Want(b, "200").Body), 0o600))

	report, err := exec.Command("go", "tool", "pprof", "-top", "-nodefraction=0", `-focus=internal/funnel\.|purchase\)\.count`, file).CombinedOutput()
	match := regexp.MustCompile(`accounting for \S+ ([\d.]+)% of`).FindSubmatch(report)
	if err != nil || match == nil {
		b.Fatalf("%v: %s", err, report)
	}
	share, err := strconv.ParseFloat(string(match[1]), 64)
	servertest.Check(b, err)
	return share
}
