// Package kubernetes is the adapter for Kubernetes clusters.
//
// Every Mutate tool becomes a list of edits (edits.go), and from there on all are
// rehearsed, described, applied and observed by the same code. So rules see the
// same thing whichever tool reaches a change. secret.go keeps Secrets' values in.
package kubernetes

import (
	"context"
	"fmt"
	"net/url"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
)

// Adapter returns the Kubernetes adapter.
func Adapter() kit.Adapter { return kit.Adapter{System: "kubernetes", Open: open} }

// component is one managed cluster.
type component struct {
	server           *cluster.Server
	defaultNamespace string
}

func open(config kit.Component) (*kit.Connection, error) {
	options := struct {
		DefaultNamespace string `yaml:"default_namespace"`
	}{"default"}
	if err := config.Source.At("options").Decode(&options); err != nil {
		return nil, err
	}
	if !isNamespaceName(options.DefaultNamespace) {
		return nil, config.Source.At("options", "default_namespace").Errorf("must be a namespace's name")
	}
	if endpoint, err := url.Parse(config.Endpoint); err != nil || endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.RawQuery+endpoint.Fragment != "" {
		return nil, config.Source.At("endpoint").Errorf("must be the API server's URL, such as https://cluster.example.com:6443")
	}
	roots, err := config.Roots()
	if err != nil {
		return nil, err
	}
	c := &component{cluster.New(config.Endpoint, roots), options.DefaultNamespace}
	return &kit.Connection{
		Check:   c.check,
		Resolve: c.resolve,
		Tools: []kit.Tool{
			kit.Read(c.get),
			kit.Read(c.list),
			kit.Read(c.logs),
			kit.Read(c.events),
			mutation[*kubernetesv1.Apply](c),
			mutation[*kubernetesv1.Patch](c),
			mutation[*kubernetesv1.Scale](c),
			mutation[*kubernetesv1.Restart](c),
			mutation[*kubernetesv1.Rollback](c),
			mutation[*kubernetesv1.Delete](c),
		},
	}, nil
}

// visit is one call's use of the cluster.
type visit struct {
	kit.Call
	api              cluster.Session
	defaultNamespace string
}

func (c *component) visit(call kit.Call) visit {
	return visit{call, c.server.As(call.Credential, call.ActionID), c.defaultNamespace}
}

// check needs no right but those that every signed-in account has.
func (c *component) check(ctx context.Context, call kit.Call) (string, error) {
	api := c.visit(call).api
	kinds, err := api.Listable(ctx, true)
	if err != nil {
		return "", err
	}
	var server struct {
		Version string `json:"gitVersion"`
	}
	err = api.Do(ctx, cluster.Request{Path: "/version"}, &server)
	return fmt.Sprintf("Kubernetes %s, with %d kinds", server.Version, len(kinds)), err
}
