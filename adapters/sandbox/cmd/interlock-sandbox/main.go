// Command interlock-sandbox runs commands in containers for an Interlock gate.
package main

import (
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/sandbox"
)

func main() { kit.Main(sandbox.Adapter()) }
