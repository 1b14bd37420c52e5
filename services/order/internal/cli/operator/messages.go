package operator

import (
	"cmp"
	"context"
	"fmt"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/client"
)

type deadLettersList struct{ Connection }

func (c deadLettersList) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		list, err := admin.DeadLetters(ctx)
		if err != nil {
			return err
		}
		t := table{{"ID", "QUEUE", "PARKED", "REASON"}}
		for _, letter := range list.DeadLetters {
			t.add(letter.ID, letter.Queue, when(letter.ParkedAt), letter.Reason)
		}
		text := t.or("Nothing is parked.")
		if list.Total > len(list.DeadLetters) {
			text += fmt.Sprintf("\nThese are the oldest of %d.", list.Total)
		}
		return out.Print(list, text)
	})
}

type deadLettersReplay struct {
	Connection
	IDs []string `arg:"" name:"id" optional:"" help:"Which ones. By default, all."`
}

func (c deadLettersReplay) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		n, err := admin.ReplayDeadLetters(ctx, c.IDs...)
		if err != nil {
			return err
		}
		return cmp.Or(out.Print(struct {
			Replayed int `json:"replayed"`
		}{n}, fmt.Sprintf("Replayed %s. Any that fails again is parked again.",
			count(n, "message"))), allFound(n, c.IDs))
	})
}

type deadLettersDiscard struct {
	Connection
	IDs []string `arg:"" name:"id" help:"Which ones."`
}

func (c deadLettersDiscard) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		n, err := admin.DiscardDeadLetters(ctx, c.IDs...)
		if err != nil {
			return err
		}
		return cmp.Or(out.Print(struct {
			Discarded int `json:"discarded"`
		}{n}, fmt.Sprintf("Discarded %s.", count(n, "message"))), allFound(n, c.IDs))
	})
}

func allFound(found int, ids []string) error {
	if found < len(ids) {
		return fmt.Errorf("%s not found; `seckill dead-letters list` shows those that are parked",
			count(len(ids)-found, "id"))
	}
	return nil
}

type eventsReplay struct{ aboutSale }

func (c eventsReplay) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		n, err := admin.ReplayEvents(ctx, c.Sale)
		if err != nil {
			return err
		}
		return out.Print(struct {
			Events int `json:"events"`
		}{n}, fmt.Sprintf("Put %s into the outbox. They are published as fast as RabbitMQ takes them.",
			count(n, "event")))
	})
}

type changesList struct {
	Connection
	Sale string `env:"-" help:"Only this sale's."`
	firstRows
}

func (c changesList) Run(ctx context.Context, out program.Output) error {
	const maxShown = 160
	return c.with(func(admin client.Admin) error {
		changes, more, err := collect(admin.Changes(ctx, c.Sale), c.Limit)
		if err != nil {
			return err
		}
		t := table{{"AT", "ACTION", "SALE", "CONTENT"}}
		for _, change := range changes {
			content := []rune(string(change.Content))
			if len(content) > maxShown {
				content = append(content[:maxShown], []rune("... (--json has the rest)")...)
			}
			t.add(when(change.At), change.Action, cmp.Or(change.Sale, "-"), string(content))
		}
		return out.Print(struct {
			Changes []client.Change `json:"changes"`
			More    bool            `json:"more,omitzero"`
		}{changes, more}, t.or("Nothing has been changed.")+cutShort(more))
	})
}
