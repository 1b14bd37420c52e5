package funnel

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seckill-go/seckill/lua"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const shownRefused = 10

// Live is a sale over all instances, about a second ago.
type Live struct {
	Funnel     Counts `json:"funnel"`
	LastMinute Counts `json:"last_minute"`
	// History has the stock after each of the last seconds in which anything happened.
	History   []Point   `json:"history"`
	Addresses []Refused `json:"refused_addresses"`
	Buyers    []Refused `json:"refused_buyers"`
}

// Point is a sale's stock at a time.
type Point struct {
	At time.Time `json:"at"`
	Stock
}

// Stock is the units of all of a sale's items.
type Stock struct {
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
}

// StockOf sums the items of s.
func StockOf(s *sale.Sale) (sum Stock) {
	for _, item := range s.Items {
		sum = Stock{sum.Available + item.Available(), sum.Held + item.Held, sum.Sold + item.Sold}
	}
	return sum
}

// Refused is an address or a buyer that was refused at least so many times.
type Refused struct {
	Who   string `json:"who"`
	Times int64  `json:"times"`
}

// Read reads what all instances have reported of a sale.
func (f *Funnel) Read(ctx context.Context, s *sale.Sale) (live Live, err error) {
	reply, err := lua.FunnelRead.Run(ctx, f.client, f.keys(s.UniqueName()), shownRefused).Slice()
	if err != nil {
		return live, fmt.Errorf("read the funnel: %w", err)
	}
	now, points := number(texts(reply[0])[0]), texts(reply[1])
	var minuteAgo Counts
	for _, text := range points {
		var second, version int64
		var stock Stock
		fields := []*int64{&second, &version, &stock.Available, &stock.Held, &stock.Sold}
		for stage := range live.Funnel {
			fields = append(fields, &live.Funnel[stage])
		}
		words := strings.Fields(text)
		for i := range min(len(words), len(fields)) {
			*fields[i] = number(words[i])
		}
		live.History = append(live.History, Point{time.Unix(second, 0).UTC(), stock})
		if second <= now-60 {
			minuteAgo = live.Funnel
		}
	}
	for stage, total := range live.Funnel {
		live.LastMinute[stage] = total - minuteAgo[stage]
	}
	live.Addresses, live.Buyers = refused(texts(reply[2])), refused(texts(reply[3]))
	return live, nil
}

func refused(pairs []string) (all []Refused) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, Refused{pairs[i], number(pairs[i+1])})
	}
	return all
}

func texts(list any) (all []string) {
	for _, text := range list.([]any) {
		all = append(all, text.(string))
	}
	return all
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // only our script writes these
	return n
}
