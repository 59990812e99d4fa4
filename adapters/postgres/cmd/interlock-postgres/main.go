// Command interlock-postgres is the adapter for PostgreSQL databases.
package main

import (
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres"
)

func main() { kit.Main(postgres.Adapter()) }
