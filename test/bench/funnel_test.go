package bench

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/seckill-go/seckill/test/rig"
)

// BenchmarkFunnelCost profiles an instance under a crowd, and gives the share of its processor
// time that went to the live funnel. Losers are its worst case: their answers are the cheapest,
// and each is a new buyer and address to rank.
func BenchmarkFunnelCost(b *testing.B) {
	const winners, losers = 150_000, 400_000
	in := rig.New(b).Start()
	in.CreateSale("hot", winners, terms)
	orders := funnelShare(b, in, gather(0, winners, buying("hot")), http.StatusCreated)
	refusals := funnelShare(b, in, gather(winners, losers, buying("hot")), http.StatusConflict)
	in.AwaitFunnel("hot", map[string]int{"arrived": winners + losers, "committed": winners})
	row(b, "The live funnel's share of an instance's CPU", "3%",
		max(orders, refusals) < 3, `%.1f%% for orders, %.1f%% for "sold out"`, orders, refusals)
}

func funnelShare(b *testing.B, in *rig.Instance, requests *crowd, want int) float64 {
	profile := make(chan rig.Answer)
	go func() {
		profile <- in.Send("GET", in.AdminURL+"/debug/pprof/profile?seconds=12",
			"", "Authorization", "Bearer "+rig.AdminToken)
	}()
	requests.send(b, to(in.URL, want))
	file := filepath.Join(b.TempDir(), "cpu.prof")
	check(b, os.WriteFile(file, []byte((<-profile).Want(b, "200").Body), 0o600))

	report, err := exec.Command("go", "tool", "pprof", "-top", "-nodefraction=0",
		`-focus=observe/funnel\.|Flow\)\.count`, file).CombinedOutput()
	match := regexp.MustCompile(`accounting for \S+ ([\d.]+)% of`).FindSubmatch(report)
	if err != nil || match == nil {
		b.Fatalf("%v: %s", err, report)
	}
	percent, err := strconv.ParseFloat(string(match[1]), 64)
	check(b, err)
	return percent
}
