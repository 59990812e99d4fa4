// Package http is the adapter for HTTP APIs. It sends only what matches a route
// that the operator has declared, to one endpoint.
package http

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/http/internal/address"
	"github.com/interlock/interlock/adapters/kit"
	httpv1 "github.com/interlock/interlock/gen/interlock/tools/http/v1"
)

// Adapter returns the HTTP adapter.
func Adapter() kit.Adapter { return adapterOn(address.System()) }

func adapterOn(network address.Network) kit.Adapter {
	return kit.Adapter{System: "http", Open: func(config kit.Component) (*kit.Connection, error) {
		a, err := open(config, network)
		if err != nil {
			return nil, err
		}
		return &kit.Connection{
			Tools: []kit.Tool{
				kit.Read(a.get),
				kit.Mutate(kit.Change[*httpv1.Request]{Preview: a.preview, Apply: a.apply, Observe: a.observe}),
			},
			Check: a.check, Resolve: a.resolve, Close: a.client.close,
		}, nil
	}}
}

// api is one component.
type api struct {
	options
	routes routes
	client *client
}

func open(config kit.Component, network address.Network) (*api, error) {
	a, source := &api{}, config.Source.At("options")
	var err error
	if a.options, err = loadOptions(source); err != nil {
		return nil, err
	}
	if a.routes, err = loadRoutes(source.At("routes"), a.Routes); err != nil {
		return nil, err
	}
	if a.Check != "" {
		if _, err := a.routes.read(everywhere, http.MethodGet, a.Check); err != nil {
			return nil, source.At("check").Errorf("%w", err)
		}
	}
	a.client, err = newClient(config, a.options, network)
	return a, err
}

// resolve puts the allowlist and the address check before policy, and leaves rules one spelling to judge.
func (a *api) resolve(ctx context.Context, call kit.Call, args proto.Message) (_ []string, err error) {
	var m match
	switch args := args.(type) {
	case *httpv1.Get:
		m, err = a.routes.read(call.Scope, methodOf(args), args.GetPath())
		args.Path = m.target.String()
	case *httpv1.Request:
		var c change
		c, err = a.admit(call, args)
		if m = c.match; err == nil {
			args.Method, args.Path = m.Method, m.target.String()
		}
	}
	if err != nil {
		return nil, err
	}
	return []string{m.Namespace}, a.client.checkAddress(ctx)
}

func (a *api) check(ctx context.Context, call kit.Call) (string, error) {
	var found string
	if a.Check == "" {
		if err := a.client.checkConnection(ctx); err != nil {
			return "", err
		}
		found = "it takes connections; with no check path, the credential wasn't tried"
	} else {
		if _, err := a.get(ctx, call, &httpv1.Get{Path: a.Check}); err != nil {
			return "", err
		}
		found = "GET " + a.Check + " succeeds"
	}
	lines := []string{found}
	for _, r := range a.routes {
		lines = append(lines, fmt.Sprintf("  %s (%s)", r, r.terms()))
	}
	return strings.Join(lines, "\n"), nil
}
