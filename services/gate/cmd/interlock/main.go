// Command interlock is the gate, and the command line for those who use and run it.
package main

import (
	"context"
	"os"

	"github.com/interlock/interlock/services/gate/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
