package up

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/internal/install"
)

const anyPort = "127.0.0.1:0"

// adapters keeps one process running for each file in the adapters' folder.
type adapters struct {
	dir     install.Dir
	exits   chan<- error
	running map[string]*adapter // by name
}

type adapter struct {
	listener net.Listener
	// text is the file as last seen, whether or not it was usable.
	text  string
	child *child // nil until the file has been usable
}

// rescan starts, restarts and stops processes to match the folder. It reports
// a mistaken file once, and leaves its old process running.
func (a *adapters) rescan(ctx context.Context) (changed bool, err error) {
	paths, err := a.dir.AdapterFiles()
	if err != nil {
		return false, err
	}
	for name, running := range a.running {
		if paths[name] == "" {
			running.stop()
			delete(a.running, name)
			changed = true
		}
	}
	var errs []error
	for name, path := range paths {
		text, err := os.ReadFile(path) //nolint:gosec // in the operator's folder
		running := a.running[name]
		if running == nil {
			running = &adapter{}
			a.running[name] = running
		} else if running.text == string(text) {
			continue
		}
		if running.text = string(text); err == nil {
			err = a.restart(ctx, name, path, running)
		}
		changed, errs = changed || err == nil, append(errs, err)
	}
	return changed, errors.Join(errs...)
}

func (a *adapters) restart(ctx context.Context, name, path string, running *adapter) error {
	if !adapterconfig.NamePattern.MatchString(name) {
		return fmt.Errorf("%s: the file's name is the adapter's, and must be %s", path, adapterconfig.NameRule)
	}
	file, err := adapterconfig.Load(path)
	if err != nil {
		return err
	}
	program, err := install.AdapterProgram(file.Adapter)
	if err != nil {
		return file.Source.At("adapter").Errorf("%w", err)
	}
	keys, err := a.dir.IssueAdapterCertificate(name)
	if err != nil {
		return err
	}
	args := []string{"--config", path, "--ca-file", keys.CA, "--cert-file", keys.Cert, "--key-file", keys.Key, "--supervised", "--listen"}
	// Only the adapter can judge its endpoint and options, so it is tried before the old process goes.
	trial := child{name: "the adapter " + name, program: program, variables: ownVariables(file), args: slices.Concat(args, []string{anyPort})}
	if err := trial.try(ctx); err != nil {
		return err
	}
	if running.listener == nil {
		if running.listener, err = net.Listen("tcp", anyPort); err != nil {
			return err
		}
	}
	if running.child != nil {
		running.child.stop()
	}
	running.child = &child{
		name: trial.name, program: program, variables: trial.variables, args: append(args, "fd:3"),
		sockets: []net.Listener{running.listener}, exits: a.exits,
	}
	running.child.start()
	return nil
}

// ownVariables gives an adapter its own secrets, and no other's.
func ownVariables(file *adapterconfig.File) glob.Set {
	if file.Adapter == "sandbox" {
		return slices.Concat(adapterconfig.PodmanVariables, glob.Set{adapterconfig.SandboxVariable}, file.Variables())
	}
	return append(glob.Set{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}, file.Variables()...)
}

// addresses lists the adapters by identity.
func (a *adapters) addresses() map[string]string {
	addresses := map[string]string{}
	for name, running := range a.running {
		if running.child != nil {
			addresses[mtls.Adapter(name)] = running.listener.Addr().String()
		}
	}
	return addresses
}

func (a *adapters) stop() {
	for _, running := range a.running {
		running.stop()
	}
}

func (a *adapter) stop() {
	if a.child != nil {
		a.child.stop()
		_ = a.listener.Close()
	}
}
