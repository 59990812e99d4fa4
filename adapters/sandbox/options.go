package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/sandbox/internal/allow"
	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/settings"
)

// flags apply to every component.
type flags struct {
	mode               string
	readOnly, writable []string
}

func (f *flags) add(set *pflag.FlagSet) {
	set.StringVar(&f.mode, "sandbox", "", "auto, podman or host, instead of "+adapterconfig.SandboxVariable)
	set.StringArrayVar(&f.readOnly, "allow", nil, "a path to mount read-only, at the same place")
	set.StringArrayVar(&f.writable, "allow-rw", nil, "a path to mount writable, at the same place")
}

// onHost reports whether the operator has named the host. Nothing else leads there.
func (f *flags) onHost() (bool, error) {
	switch mode := cmp.Or(f.mode, os.Getenv(adapterconfig.SandboxVariable), "auto"); mode {
	case "auto", "podman", "host":
		return mode == "host", nil
	default:
		return false, fmt.Errorf("--sandbox or %s is %q; it must be auto, podman or host", adapterconfig.SandboxVariable, mode)
	}
}

// options are a component's settings; docs/sandbox.md describes them.
type options struct {
	Image     string   `yaml:"image"`
	AllowFile string   `yaml:"allow_file"`
	StateDir  string   `yaml:"state_dir"`
	Network   bool     `yaml:"network"`
	Caps      box.Caps `yaml:"caps"`
}

func loadOptions(source settings.Value, onHost bool) (options, error) {
	o := options{Caps: box.Caps{Time: 20 * time.Second, CPUTime: time.Minute, MemoryMiB: 1024, Processes: 256, TmpMiB: 256, OutputKiB: 1024}}
	if err := source.Decode(&o); err != nil {
		return o, err
	}
	if o.Image == "" && !onHost {
		return o, source.At("image").Errorf("is needed: the name of an image that Podman has")
	}
	for _, bound := range []struct {
		key                string
		value, least, most int
		unit               string
	}{
		{"time", int(o.Caps.Time / time.Second), 1, 86400, " seconds"},
		{"cpu_time", int(o.Caps.CPUTime / time.Second), 1, 864000, " seconds"},
		{"memory_mib", o.Caps.MemoryMiB, 32, 1 << 20, ""},
		{"processes", o.Caps.Processes, 16, 1 << 15, ""},
		{"tmp_mib", o.Caps.TmpMiB, 1, 1 << 20, ""},
		{"output_kib", o.Caps.OutputKiB, 1, 1 << 16, ""},
	} {
		if bound.value < bound.least || bound.value > bound.most {
			return o, source.At("caps", bound.key).Errorf("must be from %d to %d%s", bound.least, bound.most, bound.unit)
		}
	}
	if source.Resolve(&o.AllowFile, &o.StateDir); o.StateDir != "" {
		return o, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return o, source.At("state_dir").Errorf("is needed, since %w", err)
	}
	o.StateDir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "interlock-sandbox")
	return o, nil
}

// allowlist gathers what the adapter's file, the flags and the KDL file grant.
func (f *flags) allowlist(config kit.Component, o options) (allow.List, error) {
	project, folder := config.Endpoint, "."
	config.Source.Resolve(&project, &folder)
	program, err := os.Executable()
	if err != nil {
		return allow.List{}, err
	}
	list := allow.List{
		Project: allow.Entry{Path: filepath.Clean(project), Origin: config.Source.At("endpoint").Place()},
		Private: []string{o.StateDir, program, filepath.Join(folder, filepath.Base(config.Source.File()))},
	}
	for _, install := range []string{folder, filepath.Dir(folder)} {
		if _, err := os.Stat(filepath.Join(install, "interlock.yaml")); err == nil {
			list.Private = append(list.Private, install)
		}
	}
	grant := func(flag string, paths []string, writable bool) {
		for _, written := range paths {
			path, pathErr := allow.Absolute(".", written)
			if err = errors.Join(err, pathErr); written == "" {
				err = fmt.Errorf("%s needs a path", flag)
			}
			list.Mounts = append(list.Mounts, allow.Entry{Path: path, Writable: writable, Origin: flag})
		}
	}
	grant("--allow", f.readOnly, false)
	grant("--allow-rw", f.writable, true)
	if err == nil && o.AllowFile != "" {
		err = list.Read(o.AllowFile)
	}
	return list, err
}
