// Package cli is the seckill-drill command.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/services/drill/internal/report"
)

type commands struct {
	Load  loadCommand  `cmd:"" help:"Play a crowd against a deployment, on a sale of the drill's own."`
	Chaos chaosCommand `cmd:"" help:"Start a private stack, and play a crowd against it while its parts fail."`
}

// Main runs a command and returns its exit code.
func Main() int {
	return program.Main("seckill-drill",
		"Plays a crowd, and checks seckill's promises against what it was told.", new(commands))
}

// common is the flags of both commands.
type common struct {
	Seed          *uint64       `env:"-" placeholder:"N" help:"Decides what each buyer does, and a mix's faults. The default is a new one."`
	Connections   int           `env:"-" default:"256" help:"Connections, over all targets."`
	PaymentWindow time.Duration `env:"-" default:"3s" help:"The sale's payment window. The drill outwaits it, twice."`
	Report        string        `env:"-" type:"path" placeholder:"FILE" help:"Write an HTML report."`
}

func (c common) seed() uint64 {
	if c.Seed != nil {
		return *c.Seed
	}
	return rand.Uint64N(1e6)
}

// drill runs a drill and reports it. One that fails is an error, after its report.
func (c common) drill(out program.Output, run func(*report.Progress) (*report.Result, error)) error {
	if err := cmp.Or(within("connections", c.Connections, 1, 50_000),
		within("payment-window", c.PaymentWindow, time.Second, time.Hour)); err != nil {
		return err
	}
	if c.Report != "" { // find out now, and leave any earlier report as it is
		file, err := os.OpenFile(c.Report, os.O_CREATE|os.O_WRONLY, 0o644)
		if err != nil {
			return program.Usage(fmt.Errorf("--report: %w", err))
		}
		_ = file.Close()
	}
	progress := report.NewProgress(os.Stderr)
	result, err := run(progress)
	if progress.Clear(); err != nil {
		return err
	}
	if err := out.Print(result, "\n"+result.Text()); err != nil {
		return err
	}
	if c.Report != "" {
		page, err := result.Page()
		if err = cmp.Or(err, os.WriteFile(c.Report, page, 0o644)); err != nil {
			return err
		}
		progress.Say("The report is %s.", c.Report)
	}
	if !result.OK {
		return errors.New(strings.Join(result.Failures, " "))
	}
	return nil
}

func within[T cmp.Ordered](flag string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return program.Usage(fmt.Errorf("--%s must be from %v to %v", flag, least, most))
}
