// Command interlock-kubernetes is the adapter for Kubernetes clusters.
package main

import (
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes"
)

func main() { kit.Main(kubernetes.Adapter()) }
