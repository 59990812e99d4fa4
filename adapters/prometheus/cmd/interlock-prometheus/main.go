// Command interlock-prometheus is the adapter for Prometheus and Alertmanager.
package main

import (
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/prometheus"
)

func main() { kit.Main(prometheus.Adapter()) }
