package cli

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/services/order/internal/app"
	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

type tokenCommand struct {
	app.Tokens
	Buyer string        `arg:"" help:"The buyer's id, which becomes sub."`
	TTL   time.Duration `name:"ttl" env:"-" default:"24h" help:"How long the token is valid."`
}

func (c tokenCommand) Run(out program.Output) error {
	if err := program.Required("JWT_SECRET", c.JWTSecret); err != nil {
		return err
	}
	if sale.CheckID("BUYER", c.Buyer) != nil || !utf8.ValidString(c.Buyer) {
		return program.Usage(fmt.Errorf("BUYER must be 1 to %d bytes of UTF-8", sale.MaxIDBytes))
	}
	if c.TTL <= 0 {
		return program.Usage(errors.New("--ttl must be more than 0s"))
	}
	token, err := identity.Mint(c.JWTSecret, c.Audience(), c.Buyer, c.TTL)
	if err != nil {
		return program.Setting("JWT_SECRET", err)
	}
	return out.Print(struct {
		Token string `json:"token"`
	}{token}, token)
}
