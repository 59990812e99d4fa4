// Command interlock-http serves HTTP APIs to an Interlock gate.
package main

import (
	"github.com/interlock/interlock/adapters/http"
	"github.com/interlock/interlock/adapters/kit"
)

func main() { kit.Main(http.Adapter()) }
