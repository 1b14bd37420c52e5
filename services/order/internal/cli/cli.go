// Package cli is the seckill command. The package app puts the service together.
package cli

import (
	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/services/order/internal/cli/operator"
	"github.com/seckill-go/seckill/services/order/internal/demo"
)

type commands struct {
	Migrate migrateCommand `cmd:"" help:"Create or update the tables in MySQL."`
	Serve   serveCommand   `cmd:"" help:"Run one instance of the order service."`
	Demo    demo.Commands  `cmd:"" help:"Run a sample sale on private servers, until Ctrl-C."`
	Check   checkCommand   `cmd:"" help:"Try the servers and secrets, and say what would break a promise or slow a sale."`
	Probe   probeCommand   `cmd:"" help:"Exit 0 if a URL answers 200: a health check for an image with no shell."`
	Token   tokenCommand   `cmd:"" help:"Print a buyer's token, signed with the JWT secret."`

	operator.Commands

	Completion completionCommand `cmd:"" help:"Print a script that completes commands, flags and sale ids."`
	Complete   completeCommand   `cmd:"" hidden:""`
}

// Main runs a command and returns its exit code.
func Main() int {
	return program.Main("seckill", "A flash-sale service that commits before it answers.", new(commands))
}
