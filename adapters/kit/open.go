package kit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/interlock/interlock/adapters/kit/internal/keyring"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/internal/tool"
)

// maxDepth is a backstop: the gate has already applied the operator's limit.
const maxDepth = 1000

// Service is an adapter with its components open. It implements AdapterService.
type Service struct {
	config     *adapterconfig.File
	floor      floor.Floor
	keyring    *keyring.Keyring
	components map[string]*component
	applying   sync.Map // action id → channel that is closed when its Apply ends
}

type component struct {
	*Connection
	credentials *keyring.Pair
}

// Open opens every component in the file.
func Open(adapter Adapter, config *adapterconfig.File, writeFloor floor.Floor) (*Service, error) {
	if config.Adapter != adapter.System {
		return nil, config.Source.At("adapter").Errorf("is %s, but this program is the %s adapter", config.Adapter, adapter.System)
	}
	ring, err := keyring.New(config, process.Logger("interlock-"+adapter.System))
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, floor: writeFloor, keyring: ring, components: map[string]*component{}}
	for i, c := range config.Components {
		if err := s.open(adapter, c, config.Source.At("components", i)); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *Service) open(adapter Adapter, c adapterconfig.Component, at settings.Value) error {
	connection, err := adapter.Open(Component{c.Name, c.Endpoint, c.CAFile, at})
	if err != nil {
		return err
	}
	// With the floor up the keyring never hears of the write credential.
	if s.floor.Up() {
		c.Credentials.Write = nil
	}
	credentials, err := s.keyring.Add(c.Credentials, at.At("credentials"), connection.Retire, connection.Close)
	if err != nil {
		return err
	}
	s.components[c.Name] = &component{connection, credentials}
	return checkTools(adapter.System, connection)
}

func checkTools(system string, connection *Connection) error {
	for _, row := range table.Rows() {
		if t := connection.tool(row.Name); row.System == system && (t.name == "" || (t.read != nil) != (row.Effect == tool.Read)) {
			return fmt.Errorf("the adapter must implement %s as a %s tool", row.Name, row.Effect)
		}
		if row.System == system && row.Resolved && connection.Resolve == nil {
			return fmt.Errorf("the adapter must resolve the arguments of %s", row.Name)
		}
	}
	return nil
}

func (c *Connection) tool(name string) Tool {
	if i := slices.IndexFunc(c.Tools, func(t Tool) bool { return t.name == name }); i >= 0 {
		return c.Tools[i]
	}
	return Tool{}
}

// Close closes every component, and then revokes what Vault has issued.
func (s *Service) Close() error { return s.keyring.Close() }

// Check proves that a component can be read, and says what it found.
func (s *Service) Check(ctx context.Context, name string) (string, error) {
	c := s.components[name]
	if c == nil {
		return "", fmt.Errorf("the adapter's file has no component %q", name)
	}
	r := request{component: c}
	defer r.release()
	err := s.begin(ctx, &r)
	var found string
	if err == nil {
		r.Scope = glob.Set{"*"}
		found, err = c.Check(ctx, r.Call)
	}
	if err != nil {
		return "", errors.New(r.failure(err).GetMessage())
	}
	return r.clean(found), nil
}
