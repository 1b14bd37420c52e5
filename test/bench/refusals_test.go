package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/seckill-go/seckill/test/rig"
)

const cheapRound = 100_000

func BenchmarkSoldOut(b *testing.B) {
	in := rig.New(b).Start()
	in.CreateSale("gone", 1000, terms)
	gather(million, 1000, buying("gone")).send(b, to(in.URL, http.StatusCreated))
	againstYardstick(b, "Sold out, with a key", 65, 0, cheapRound, buying("gone"), to(in.URL, http.StatusConflict))
}

func BenchmarkRateLimited(b *testing.B) {
	in := rig.New(b).Start()
	in.CreateSale("full", ample,
		strings.ReplaceAll(terms, `"limit":10000000,"window":"1s"`, `"limit":1,"window":"8760h"`))
	in.Buy("full", "first", "", "").Want(b, "201")
	againstYardstick(b, "Rate-limited, by the sale's rule", 65, 0,
		cheapRound, buying("full"), to(in.URL, http.StatusTooManyRequests))
}

func BenchmarkPublicReads(b *testing.B) {
	in, _ := openSale(b, rig.New(b))
	againstYardstick(b, "A sale's public read", 85, 0, cheapRound, func(n int) string {
		return request("GET", "/v1/sales/hot", n, "")
	}, to(in.URL, http.StatusOK))
	before := rig.Metric("seckill_mysql_reads_total", in)
	m := againstYardstick(b, "Public reads of unknown sale ids", 80, 0, cheapRound,
		func(n int) string {
			return request("GET", fmt.Sprintf("/v1/sales/%08x", scattered(n)), n, "")
		}, to(in.URL, http.StatusNotFound))
	queries := rig.Metric("seckill_mysql_reads_total", in) - before
	row(b, "  their MySQL queries", "none for each", queries < float64(len(m.of()))/100, "%.0f for %d",
		queries, len(m.of()))
}
