// Package program is what the three programs share: flags and settings, exit
// codes, output, and loops that stop when asked.
package program

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// Output is how a command reports its result. A command's Run may take it.
type Output struct {
	JSON bool `env:"-" help:"Print the result as JSON."`
}

// Print prints result as JSON if that was asked for, and otherwise text.
func (o Output) Print(result any, text string) error {
	if o.JSON {
		encoded, err := json.Marshal(result, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		text = string(encoded)
	}
	_, err := fmt.Println(text)
	return err
}

var negativeNumber = regexp.MustCompile(`^unknown flag -\d`)

type usageError struct{ error }

// Usage marks err as bad usage or a bad setting, as opposed to work that failed.
func Usage(err error) error { return usageError{err} }

// Main runs one of commands, a struct in kong's form, and returns the exit code.
// A command's context ends at the first signal.
func Main(name, description string, commands any) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	err := run(ctx, name, description, commands)
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailed
}

func run(ctx context.Context, name, description string, commands any) error {
	forgetEmptyVariables()
	var common struct {
		Output
		Version kong.VersionFlag `env:"-" help:"Print the version."`
	}
	parser, err := kong.New(commands,
		kong.Embed(&common),
		kong.Name(name),
		kong.Description(description+" A secret's variable may be replaced by NAME_FILE."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.DefaultEnvars("SECKILL"),
		kong.Resolvers(kong.ResolverFunc(secretFromFile)),
		kong.Vars{"version": name + " " + Version()},
		kong.BindTo(ctx, (*context.Context)(nil)))
	if err != nil {
		return err
	}
	command, err := parser.Parse(os.Args[1:])
	if err != nil && negativeNumber.MatchString(err.Error()) {
		return Usage(errors.New("a negative number reads as a flag: put it last, after --"))
	} else if err != nil {
		return Usage(fmt.Errorf("%w (see %s --help)", err, name))
	}
	return command.Run(common.Output)
}

// release is set by the linker in `make release`.
var release string

// Version is the release, or else what the go command recorded.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

// NewLog writes JSON lines to standard error.
func NewLog(level slog.Level) *slog.Logger {
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
