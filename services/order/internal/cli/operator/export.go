package operator

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/client"
)

type destination struct {
	Output string `short:"o" env:"-" placeholder:"FILE" help:"Write to this file, which appears only once it is whole."`
}

func (d destination) write(export func(io.Writer) error) error {
	if d.Output == "" || d.Output == "-" {
		return cutOff(export(os.Stdout))
	}
	if info, err := os.Lstat(d.Output); err == nil &&
		!info.Mode().IsRegular() { // renaming would replace a device or a link
		return fmt.Errorf("%s is not a plain file: leave out --output, and redirect standard output", d.Output)
	}
	partial, err := os.CreateTemp(filepath.Dir(d.Output), ".seckill-export-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", d.Output, errors.Unwrap(err))
	}
	defer os.Remove(partial.Name())
	if err := cmp.Or(export(partial), partial.Close()); err != nil {
		return cutOff(err)
	}
	return os.Rename(partial.Name(), d.Output)
}

func cutOff(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the export was cut off before its end: run it again")
	}
	return err
}

type saleExport struct {
	aboutSale
	orderFilter
	destination
}

func (c saleExport) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		return c.write(func(w io.Writer) error {
			if out.JSON {
				return streamJSON(w, admin.Orders(ctx, c.Sale, client.OrderFilter(c.orderFilter)))
			}
			return admin.ExportOrders(ctx, w, c.Sale, client.OrderFilter(c.orderFilter))
		})
	})
}

// streamJSON writes {"orders": [...]} without holding the list.
func streamJSON(w io.Writer, orders iter.Seq2[client.Order, error]) error {
	out, between := bufio.NewWriter(w), "\n"
	_, _ = out.WriteString(`{"orders":[`) // Flush reports a failed write
	for order, err := range orders {
		if err != nil {
			return err
		}
		_, _ = out.WriteString(between)
		if err := json.MarshalWrite(out, order, json.Deterministic(true)); err != nil {
			return err
		}
		between = ",\n"
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}
