// Command seckill-drill plays a crowd against a deployment, and checks the promises from outside.
package main

import (
	"os"

	"github.com/seckill-go/seckill/services/drill/internal/cli"
)

func main() { os.Exit(cli.Main()) }
