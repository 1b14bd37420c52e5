package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/cli/salefile"
)

type trial struct {
	DryRun bool `env:"-" help:"Check it and show the result, but change nothing."`
}

func readFile(path string) (*salefile.File, error) {
	if path == "-" {
		return salefile.Read("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return salefile.Read(path, file)
}

// blame leads a refusal of the file's content back to its line.
func blame(file *salefile.File, err error) error {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || refusal.Code != "invalid_request" {
		return err
	}
	if strings.HasSuffix(refusal.Field, ".price") {
		refusal.Detail += " A price is in minor units: 19900 for 199.00."
	}
	return file.Blame(refusal.Field, refusal.Detail)
}

type saleCreate struct {
	Connection
	File string `arg:"" help:"The sale in YAML or JSON, or - for standard input."`
	trial
}

func (c saleCreate) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		file, err := readFile(c.File)
		if err != nil {
			return err
		}
		s, err := admin.CreateSaleFrom(ctx, json.RawMessage(file.JSON), c.DryRun)
		if err != nil {
			return blame(file, err)
		}
		if c.DryRun {
			return out.Print(s, "Nothing was created. The sale would be:\n\n"+describe(s))
		}
		return out.Print(s, "Created:\n\n"+describe(s))
	})
}

type saleUpdate struct {
	Connection
	Sale string `arg:"" help:"The sale's id. It may be left out if the file has it."`
	File string `arg:"" optional:"" help:"The fields to change, or the whole sale, in YAML or JSON; - for standard input."`
	trial
}

func (c saleUpdate) Run(ctx context.Context, out program.Output) error {
	if c.File == "" {
		if _, err := os.Stat(c.Sale); err != nil && c.Sale != "-" {
			return program.Usage(fmt.Errorf("%q is no file: give FILE, or SALE FILE", c.Sale))
		}
		c.Sale, c.File = "", c.Sale
	}
	return c.with(func(admin client.Admin) error {
		file, err := readFile(c.File)
		if err != nil {
			return err
		}
		id, err := file.ID()
		if id = cmp.Or(c.Sale, id); err != nil || id == "" {
			return cmp.Or(err, fmt.Errorf("%s has no id: run `seckill sale update SALE FILE`", c.File))
		}
		before, err := admin.Sale(ctx, id)
		if err != nil {
			return err
		}
		edit, err := file.Edit(before)
		if err != nil {
			return err
		}
		after, err := admin.EditSaleFrom(ctx, id, json.RawMessage(edit), c.DryRun)
		if err != nil {
			return blame(file, err)
		}
		switch changes := difference(before, after); {
		case changes == "":
			return out.Print(after, "The sale is as the file says already.")
		case c.DryRun:
			return out.Print(after, "Nothing was changed. These would be:\n"+changes)
		default:
			return out.Print(after, "Changed:\n"+changes)
		}
	})
}
