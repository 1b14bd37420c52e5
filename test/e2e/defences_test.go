package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// stream makes n requests over some connections, taking the instances in turn.
func stream(n, connections int, instances []*rig.Instance, request func(in *rig.Instance, i int) rig.Answer) counts {
	var next atomic.Int64
	answers := make([]rig.Answer, n)
	race(connections, instances, func(in *rig.Instance, _ int) (none rig.Answer) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			answer := request(in, i)
			answers[i] = rig.Answer{Status: answer.Status, Problem: answer.Problem}
		}
		return none
	})
	return tally(answers)
}

func TestCrowdIsKeptFromTheLedger(t *testing.T) {
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 10)
	equal(t, "answers", stream(5000, 500, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		return in.Buy("s", buyer(i), "k", "")
	}),
		counts{"201": 10, "409 sold_out": 4990})
	reached := rig.Metric("seckill_ledger_purchases_sum", a, b)
	t.Logf("%v of 5,000 purchases reached the ledger; the gate said wait %v times",
		reached, rig.Metric(gateSaid("wait_stock"), a, b))
	if reached >= 100 {
		t.Errorf("%v purchases reached the ledger", reached)
	}
	equal(t, "refused in memory", rig.Metric("seckill_refused_in_memory_total", a, b), 5000-reached)
	if lines := strings.Count(a.Output()+b.Output(), "\n"); lines > 10 {
		t.Errorf("refusals were logged: %d lines", lines)
	}
	a.Audit("s")
}

func TestOneBuyersClicksReachTheLedgerOneAtATime(t *testing.T) {
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 10, noLimits)
	answers := race(20, both(a, b), func(in *rig.Instance, _ int) rig.Answer { return in.Buy("s", "ann", "", "") })
	equal(t, "answers", tally(answers), counts{"201": 1, "409 limit_reached": 19})
	equal(t, "clicks that held the buyer's lock", rig.Metric(gateSaid("go"), a, b), 20)
	equal(t, "transactions", rig.Metric("seckill_ledger_purchases_count", a, b), 20)
	if rig.Metric(gateSaid("wait_buyer"), a, b) == 0 {
		t.Error("no click waited for another")
	}

	others := race(10, both(a, b), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "", "") })
	equal(t, "others", tally(others), counts{"201": 9, "409 sold_out": 1})
	a.Audit("s")
}

func TestUnknownIDsAreKeptFromMySQL(t *testing.T) {
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 1)
	token := "Bearer " + rig.Token("scanner")
	ids := servertest.Scaled(100_000)
	answers := stream(ids, 32, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		from := []string{"X-Forwarded-For", rig.Address(buyer(i))}
		if i%10 == 0 {
			return in.Send("POST", fmt.Sprint(in.URL, "/v1/sales/no-", i, "/orders"),
				"", append(from, "Authorization", token)...)
		}
		return in.Send("GET", fmt.Sprint(in.URL, "/v1/sales/no-", i), "", from...)
	})
	equal(t, "answers", answers, counts{"404 sale_not_found": ids})
	queries := rig.Metric("seckill_mysql_reads_total", a, b)
	t.Logf("%d unknown ids made %v queries", ids, queries)
	if queries >= 200 {
		t.Errorf("%v queries", queries)
	}
}

func TestRebuildingTheFilterHidesNoSale(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 1000, noLimits)
	created := make(chan string)
	go func() {
		defer close(created)
		for i := range 4 {
			id := fmt.Sprint("new-", i)
			b.Send("GET", b.URL+"/v1/sales/"+id, "") // a fresh "no" must not outlive the creation
			a.Admin("POST", "/sales", `{"id":"`+id+`","currency":"USD","items":[{"sku":"x","price":1,"stock":1}]}`)
			created <- id
		}
	}()
	for i := 0; ; i++ {
		select {
		case id, more := <-created:
			if !more {
				return
			}
			b.Buy(id, "ann", "", "").Want(t, "201")
			b.Send("GET", b.URL+"/v1/sales/"+id, "").Want(t, "200")
		case <-time.After(10 * time.Millisecond):
			b.As(buyer(i), "GET", "/v1/sales/unknown", "").Want(t, "404 sale_not_found")
			b.Buy("s", buyer(i), "", "").Want(t, "201")
		}
	}
}

func limit(level, algorithm string, perHour int, more string) string {
	return fmt.Sprintf(`{"level":%q,"algorithm":%q,"limit":%d,"window":"1h"%s}`, level, algorithm, perHour, more)
}

func TestEachLevelLimitsAcrossInstances(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.CreateSale("s", 100, `"per_buyer_limit":100,"limits":[`+
		limit("ip", "fixed_window", 5, "")+","+limit("buyer", "token_bucket", 3, "")+","+
		limit("sale", "sliding_counter", 12, "")+","+limit("sale", "fixed_window", 2,
		`,"shadow":true`)+","+limit("buyer", "sliding_log", 2, `,"route":"orders"`)+"]")
	try := func(level string, passes int, who func(i int) (name, address string)) {
		t.Helper()
		answers := counts{}
		for i := range 10 {
			name, address := who(i)
			in := both(a, b)[i%2]
			answer := in.Send("POST", in.URL+"/v1/sales/s/orders", "",
				"Authorization", "Bearer "+rig.Token(name), "X-Forwarded-For", address)
			if answers[answer.String()]++; answer.Status != 429 {
				continue
			}
			equal(t, "level", answer.Level, level)
			equal(t, "remaining", answer.Header.Get("X-RateLimit-Remaining"), "0")
			retry, _ := strconv.Atoi(answer.Header.Get("Retry-After"))
			reset, _ := strconv.ParseInt(answer.Header.Get("X-RateLimit-Reset"), 10, 64)
			if retry < 1000 || reset < time.Now().Unix()+int64(retry)-2 ||
				answer.Header.Get("X-RateLimit-Limit") == "" {
				t.Errorf("headers: %v", answer.Header)
			}
		}
		equal(t, level, answers, counts{"201": passes, "429 rate_limited": 10 - passes})
	}
	try("buyer", 3, func(i int) (string, string) { return "ann", fmt.Sprint("192.0.2.", i) })
	try("ip", 5, func(i int) (string, string) { return buyer(i), fmt.Sprintf("192.0.2.%d, 2001:db8::%d", i, i) })
	try("sale", 4, func(i int) (string, string) {
		return buyer(10 + i), fmt.Sprint("198.51.100.", i)
	}) // refusals cost it nothing
	if rig.Metric(`seckill_rate_limited_total{level="sale",shadow="true"}`, a, b) < 10 {
		t.Error("the shadow rule's refusals were not counted")
	}
	a.Buy("s", "ann", "", `{"sku":"none"}`).Want(t, "429 rate_limited")

	a.As("ann", "GET", "/v1/sales/s/orders", "").Want(t, "200")
	b.As("ann", "GET", "/v1/sales/s/orders", "").Want(t, "200")
	a.Cancel(a.Orders("s")[0]).Want(t, "429 rate_limited")

	a.Admin("PATCH", "/sales/s", `{"limits":[`+limit("sale", "sliding_counter", 14, "")+`]}`).Want(t, "200")
	await(t, time.Second, "201", func() rig.Answer { return b.Buy("s", "ann", "", "") })
	try("sale", 1, func(i int) (string, string) { return buyer(20 + i), "192.0.2.1" })

	redis := servertest.Redis(t, d.RedisURL)
	for _, key := range redis.Keys(t.Context(), d.Namespace+"*").Val() {
		if redis.PTTL(t.Context(), key).Val() == -1 {
			t.Errorf("%s has no TTL", key)
		}
	}
}

func TestOnARedisClusterTheDefencesHold(t *testing.T) {
	d := rig.New(t)
	cluster, _ := servertest.OwnCluster(t)
	d.RedisURL = cluster.URL
	a, b := d.Start(), d.Start()
	for level, want := range map[string]int{"ip": 4, "buyer": 5, "sale": 6} {
		a.CreateSale(level, 100, `"per_buyer_limit":100,"limits":[`+limit(level, "sliding_log", want, "")+
			","+limit("ip", "fixed_window", 9, "")+","+limit("sale", "token_bucket", 9, "")+"]")
		equal(t, level, stream(12, 1, both(a, b), func(_ *rig.Instance, i int) rig.Answer {
			return both(a, b)[i%2].Buy(level, "{ann}", "", "")
		}),
			counts{"201": want, "429 rate_limited": 12 - want})
	}
	equal(t, "through the gate", rig.Metric(gateSaid("go"), a, b), 15)
}

func TestLeakyBucketQueuesPurchases(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 10, `"limits":[{"level":"sale","algorithm":"leaky_bucket","limit":1,"window":"1s","burst":2}]`)
	began := time.Now()
	answers := race(6, both(a, b), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "", "") })
	equal(t, "answers", tally(answers), counts{"201": 3, "429 rate_limited": 3})
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("three purchases at one a second took %v", took)
	}
}

func TestStraysAreLimitedAndNobodyElse(t *testing.T) {
	a := rig.New(t).Start()
	a.CreateSale("s", 1)
	from := []string{"X-Forwarded-For", rig.Address("ann")}
	for path, refusal := range map[string]string{
		"/v1/sales/none": "404 sale_not_found", "/v1/sales/s/orders": "401 unauthenticated",
	} {
		answers := stream(500, 8, both(a, a), func(in *rig.Instance, _ int) rig.Answer {
			return in.Send("GET", in.URL+path, "", from...)
		})
		if answers["429 rate_limited"] == 0 || answers["429 rate_limited"]+answers[refusal] != 500 {
			t.Errorf("%s: %v", path, answers)
		}
	}
	a.Buy("s", "ann", "", "").Want(t, "201")
	a.Send("GET", a.URL+"/v1/sales/none", "").Want(t, "404 sale_not_found")
}

func TestForwardedForFromAStrangerIsIgnored(t *testing.T) {
	t.Parallel()
	a := rig.New(t).Start("SECKILL_TRUSTED_PROXIES=")
	a.CreateSale("s", 10, `"limits":[`+limit("ip", "fixed_window", 2, "")+`]`)
	answers := stream(5, 1, both(a, a), func(in *rig.Instance, i int) rig.Answer {
		return in.Buy("s", buyer(i), "", "")
	})
	equal(t, "answers", answers, counts{"201": 2, "429 rate_limited": 3})
	equal(t, "counted", rig.Metric("seckill_untrusted_forwarded_for_total", a), 5)
	equal(t, "warnings", strings.Count(a.Output(), "SECKILL_TRUSTED_PROXIES"), 1)
}
