// Package cli is the seckill command. serve.go shows how the service is put together.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

type commands struct {
	output
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Migrate migrateCommand `cmd:"" help:"Create or update the tables in MySQL."`
	Serve   serveCommand   `cmd:"" help:"Run one instance of the order service."`
	Demo    demoCommand    `cmd:"" help:"Run a sample sale on private servers, until Ctrl-C."`
	Token   tokenCommand   `cmd:"" help:"Print a buyer's token, signed with the JWT secret."`
}

// output is how a command reports its result.
type output struct {
	JSON bool `env:"-" help:"Print the result as JSON."`
}

func (o output) print(result any, text string) error {
	if o.JSON {
		encoded, err := json.Marshal(result)
		if err != nil {
			return err
		}
		text = string(encoded)
	}
	_, err := fmt.Println(text)
	return err
}

// usageError is bad usage or a bad setting, as opposed to work that failed.
type usageError struct{ error }

// Main runs a command and returns its exit code.
func Main(args []string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	err := run(ctx, args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "seckill:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailed
}

func run(ctx context.Context, args []string) error {
	forgetEmptyVariables()
	var cli commands
	parser, err := kong.New(&cli,
		kong.Name("seckill"),
		kong.Description("A flash-sale service that commits before it answers. A secret's variable may be replaced by NAME_FILE."),
		kong.DefaultEnvars("SECKILL"),
		kong.Resolvers(kong.ResolverFunc(secretFromFile)),
		kong.Vars{"version": "seckill " + version()},
		kong.BindTo(ctx, (*context.Context)(nil)))
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return usageError{fmt.Errorf("%w (see seckill --help)", err)}
	}
	return command.Run(cli.output)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
