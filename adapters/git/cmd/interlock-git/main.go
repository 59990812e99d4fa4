// Command interlock-git serves Git repositories to an Interlock gate.
package main

import (
	"github.com/interlock/interlock/adapters/git"
	"github.com/interlock/interlock/adapters/kit"
)

func main() { kit.Main(git.Adapter()) }
