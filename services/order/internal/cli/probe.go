package cli

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/seckill-go/seckill/internal/program"
)

type probeCommand struct {
	URL string `arg:"" optional:"" default:"http://127.0.0.1:8080/readyz" help:"What to ask."`
}

func (c probeCommand) Run(ctx context.Context, out program.Output) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL, nil)
	if err != nil {
		return program.Usage(err)
	}
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return out.Print(struct {
		OK bool `json:"ok"`
	}{true}, "It answered 200.")
}
