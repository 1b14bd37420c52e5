// Command seckill is the flash-sale order service and its command line.
package main

import (
	"os"

	"github.com/seckill-go/seckill/services/order/internal/cli"
)

func main() { os.Exit(cli.Main()) }
