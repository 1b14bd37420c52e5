package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/cli/operator"
)

// Each script hands the words so far to the hidden command, and falls back on file names.
var completionScripts = map[string]string{
	"bash": `_seckill() { COMPREPLY=($("${1/#\~/$HOME}" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)); }
complete -o default -F _seckill seckill`,
	"zsh": `_seckill() { compadd -- ${(f)"$(${~words[1]} complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"} || _files }
compdef _seckill seckill`,
	"fish": `function __seckill
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] complete -- $words[2..] "$typed" 2>/dev/null
end
complete -c seckill -a '(__seckill)'`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish. Load it with: source <(seckill completion bash)"`
}

func (c completionCommand) Run(out program.Output) error {
	return out.Print(struct {
		Script string `json:"script"`
	}{completionScripts[c.Shell]}, completionScripts[c.Shell])
}

type completeCommand struct {
	operator.Connection
	Words []string `arg:""`
}

// Run prints what the last word could become.
func (c completeCommand) Run(ctx context.Context, parsed *kong.Context) error {
	typed := c.Words[len(c.Words)-1]
	for _, candidate := range c.candidates(ctx, parsed.Model.Node, typed) {
		if strings.HasPrefix(candidate, typed) && candidate != "" {
			fmt.Println(candidate)
		}
	}
	return nil
}

func (c completeCommand) candidates(ctx context.Context, command *kong.Node, typed string) (all []string) {
	var (
		arguments int
		value     *kong.Value // of the flag just before
	)
	for _, word := range c.Words[:len(c.Words)-1] {
		flags := slices.Concat(command.AllFlags(true)...)
		child := slices.IndexFunc(command.Children, func(n *kong.Node) bool { return n.Name == word })
		flag := slices.IndexFunc(flags, func(f *kong.Flag) bool { return "--"+f.Name == word && !f.IsBool() })
		switch {
		case word == "=": // bash splits --name=value
		case value != nil:
			value = nil
		case flag >= 0:
			value = flags[flag].Value
		case child >= 0:
			command = command.Children[child]
		case !strings.HasPrefix(word, "-"):
			arguments++
		}
	}
	if value == nil && strings.HasPrefix(typed, "-") {
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			all = append(all, "--"+flag.Name)
		}
		return all
	}
	if value == nil && arguments < len(command.Positional) {
		value = command.Positional[arguments]
	}
	switch {
	case value == nil:
		for _, child := range command.Children {
			if !child.Hidden {
				all = append(all, child.Name)
			}
		}
	case value.Name == "sale":
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		admin := client.NewAdmin(c.AdminURL, c.AdminToken, client.Options{RetryFor: -1})
		sales, _ := admin.Sales(ctx) // with no answer, nothing is offered
		for _, s := range sales {
			all = append(all, s.ID)
		}
	default:
		all = value.EnumSlice()
	}
	return all
}
