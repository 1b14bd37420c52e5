// Package operator is the commands that run sale day from a terminal. They know only the admin API.
package operator

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/client"
)

// Commands are embedded in the program's.
type Commands struct {
	Sale struct {
		Create  saleCreate  `cmd:"" help:"Create a sale from a YAML or JSON file."`
		List    saleList    `cmd:"" help:"List the sales."`
		Show    saleShow    `cmd:"" help:"Show a sale's terms and stock."`
		Update  saleUpdate  `cmd:"" help:"Change the terms that a file names."`
		Pause   salePause   `cmd:"" help:"Stop purchases. Payments and expiry go on."`
		Resume  saleResume  `cmd:"" help:"Take purchases again."`
		Restock saleRestock `cmd:"" help:"Add units, or take free ones away."`
		Extend  saleExtend  `cmd:"" help:"Give every unpaid order more time."`
		Export  saleExport  `cmd:"" help:"Write a sale's orders as CSV."`
	} `cmd:"" help:"Create, watch and change sales."`
	Order struct {
		Show   orderShow   `cmd:"" help:"Show an order."`
		List   orderList   `cmd:"" help:"List a sale's orders, or one buyer's."`
		Cancel orderCancel `cmd:"" help:"Cancel an unpaid order, and put its units back on sale."`
	} `cmd:"" help:"Find and cancel orders."`
	Audit   audit `cmd:"" help:"Recompute a sale from its rows. Exits 1 if something is wrong."`
	Refunds struct {
		List refundsList `cmd:"" help:"List the payments that paid no order."`
		Done refundsDone `cmd:"" help:"Take refunds that you have made off the list."`
	} `cmd:"" help:"Work through the refunds due."`
	DeadLetters struct {
		List    deadLettersList    `cmd:"" help:"List the parked messages, with their reasons."`
		Replay  deadLettersReplay  `cmd:"" help:"Try parked messages again."`
		Discard deadLettersDiscard `cmd:"" help:"Delete parked messages that no retry can mend."`
	} `cmd:"" help:"Work through what was parked."`
	Events struct {
		Replay eventsReplay `cmd:"" help:"Publish a sale's events again, with the same ids."`
	} `cmd:"" help:"Rebuild events from MySQL."`
	Changes struct {
		List changesList `cmd:"" help:"List what operators changed, newest first."`
	} `cmd:"" help:"Read the log of admin changes."`
}

// Connection is the settings that lead to the admin API.
type Connection struct {
	AdminURL   string `name:"admin-url" default:"http://127.0.0.1:8081" help:"The admin API."`
	AdminToken string `secret:"" placeholder:"TOKEN" help:"Its bearer token."`
}

// retryFor rides out a restart, and still fails soon enough for someone who is watching.
const retryFor = 2 * time.Second

// with runs work against the admin API, and says what to do about its error.
func (c Connection) with(work func(client.Admin) error) error {
	if err := cmp.Or(program.Required("ADMIN_TOKEN", c.AdminToken),
		program.HTTPURL("ADMIN_URL", c.AdminURL)); err != nil {
		return err
	}
	err := work(client.NewAdmin(strings.TrimSuffix(strings.TrimSuffix(c.AdminURL, "/"), "/admin/v1"),
		c.AdminToken, client.Options{RetryFor: retryFor}))
	if err == nil {
		return nil
	}
	address, _ := url.Parse(c.AdminURL)
	advice := explain(err, address.Redacted())
	if unknown, ok := errors.AsType[*client.UnknownOutcome](err); ok {
		advice += fmt.Sprintf(" The change may have been made: "+
			"to be sure it is made once, run this again with --key=%s.", plain(unknown.Key))
	}
	return errors.New(advice)
}

func explain(err error, address string) string {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Sprintf("no answer from the admin API at %s: %v. Start `seckill serve`, or set SECKILL_ADMIN_URL.",
			address, failure.Err)
	}
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return plain(err.Error())
	}
	switch refusal.Code {
	case "", "route_not_found":
		return fmt.Sprintf("%s answered %d, and is not the admin API or cannot reach it. "+
			"SECKILL_ADMIN_URL must lead to SECKILL_ADMIN_LISTEN.", address, refusal.Status)
	case "unauthenticated":
		return "the admin API refused SECKILL_ADMIN_TOKEN. Use the one that `seckill serve` was started with."
	}
	return plain(refusal.Detail) + nextStep[refusal.Code] + " (" + plain(refusal.Code) + ")"
}

var nextStep = map[string]string{
	"sale_not_found":   " `seckill sale list` shows their ids.",
	"sale_exists":      " Change it with `seckill sale update`, or choose another id.",
	"item_not_found":   " `seckill sale show` lists its SKUs.",
	"order_not_found":  " `seckill order list SALE --buyer BUYER` finds a buyer's.",
	"refund_not_found": " `seckill refunds list` shows those that are.",
	"unavailable":      " `seckill check` tries the servers.",
}

// collect reads up to limit rows of a list, or with 0, all. more says that it left some.
func collect[T any](rows iter.Seq2[T, error], limit int) (all []T, more bool, err error) {
	for row, err := range rows {
		if err != nil {
			return nil, false, err
		}
		if limit > 0 && len(all) == limit {
			return all, true, nil
		}
		all = append(all, row)
	}
	return all, false, nil
}
