package kit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/tool"
)

// maxDepth is a backstop: the gate has already applied the operator's limit.
const maxDepth = 1000

// Service is an adapter with its components open. It implements AdapterService.
type Service struct {
	config     *adapterconfig.File
	floor      floor.Floor
	keyring    keyring
	components map[string]*component
	applying   sync.Map // action id → channel that is closed when its Apply ends
}

type component struct {
	*Connection
	credentials adapterconfig.Credentials
}

// Open opens every component in the file.
func Open(adapter Adapter, config *adapterconfig.File, writeFloor floor.Floor) (*Service, error) {
	if config.Adapter != adapter.System {
		return nil, config.Source.At("adapter").Errorf("is %s, but this program is the %s adapter", config.Adapter, adapter.System)
	}
	s := &Service{config: config, floor: writeFloor, keyring: keyring{history: map[adapterconfig.Credential][]string{}}, components: map[string]*component{}}
	for i, c := range config.Components {
		connection, err := adapter.Open(Component{c.Name, c.Endpoint, c.CAFile, config.Source.At("components", i)})
		if err == nil {
			s.components[c.Name] = &component{connection, c.Credentials}
			err = checkTools(adapter.System, connection)
		}
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.learnSecrets(c.Credentials)
	}
	return s, nil
}

func checkTools(system string, connection *Connection) error {
	for _, row := range table.Rows() {
		if t := connection.tool(row.Name); row.System == system && (t.name == "" || (t.read != nil) != (row.Effect == tool.Read)) {
			return fmt.Errorf("the adapter must implement %s as a %s tool", row.Name, row.Effect)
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

// learnSecrets lets the redactor know the credentials before their first use.
// One that is missing now is reported by the call that needs it.
func (s *Service) learnSecrets(credentials adapterconfig.Credentials) {
	_, _ = s.keyring.fetch(credentials.Read)
	if !s.floor.Up() {
		_, _ = s.keyring.fetch(credentials.Write)
	}
}

// Close closes every component.
func (s *Service) Close() error {
	var errs []error
	for _, c := range s.components {
		if c.Close != nil {
			errs = append(errs, c.Close())
		}
	}
	return errors.Join(errs...)
}

// Check proves that a component can be read, and says what it found.
func (s *Service) Check(ctx context.Context, name string) (string, error) {
	c := s.components[name]
	if c == nil {
		return "", fmt.Errorf("the adapter's file has no component %q", name)
	}
	call, err := s.newCall(c)
	var found string
	if err == nil {
		call.Scope = glob.Set{"*"}
		found, err = c.Check(ctx, call)
	}
	if err != nil {
		return "", errors.New(call.failure(err).GetMessage())
	}
	return call.clean(found), nil
}

func (s *Service) newCall(c *component) (Call, error) {
	credential, err := s.keyring.fetch(c.credentials.Read)
	return Call{Credential: credential, MaxBytes: s.config.Limits.ResultBytes, Redactor: s.keyring.currentRedactor()}, err
}

// request is a call from the gate that has been checked and decoded.
type request struct {
	Call
	component *component
	tool      Tool
	args      proto.Message
}

// prepare admits a tool only if the adapter's own table gives it the effect
// that the RPC is for.
func (s *Service) prepare(in *adapterv1.Call, effect tool.Effect) (r request, err error) {
	if r.component = s.components[in.GetComponent()]; r.component == nil {
		return r, Unavailablef("the adapter's file has no component %q", in.GetComponent())
	}
	row, known := table.Lookup(in.GetTool())
	if !known || row.System != s.config.Adapter || row.Effect != effect {
		return r, Invalidf("tool: the %s adapter has no %s tool %q", s.config.Adapter, effect, in.GetTool())
	}
	if r.args, err = row.Decode(in.GetArgsJson(), maxDepth); err != nil {
		return r, Invalidf("%v", err)
	}
	r.tool = r.component.tool(row.Name)
	r.Call, err = s.newCall(r.component)
	r.Scope, r.ReadScope, r.ActionID = in.GetScope(), in.GetReadScope(), in.GetActionId()
	return r, err
}

// prepareWrite is the only way to a write credential, and the floor guards it.
func (s *Service) prepareWrite(in *adapterv1.Call) (r request, writeCredential string, err error) {
	if s.floor.Up() {
		return r, "", failf(adapterv1.FailureKind_FAILURE_KIND_WRITE_FLOOR, "the adapter's own write floor is %s", s.floor)
	}
	if len(in.GetScope()) == 0 {
		return r, "", OutOfScopef("the caller has no namespace in scope")
	}
	if r, err = s.prepare(in, tool.Mutate); err != nil {
		return r, "", err
	}
	writeCredential, err = s.keyring.fetch(r.component.credentials.Write)
	r.Redactor = s.keyring.currentRedactor()
	return r, writeCredential, err
}
