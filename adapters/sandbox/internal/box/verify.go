package box

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"
)

// verify asks the kernel, and not Podman, whether a process is confined as the spec says.
func verify(pid int, spec Spec) error {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	limits, err := process.Limits()
	if err != nil {
		return err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return err
	}
	var missing []string
	need := func(what string, holds bool) {
		if !holds {
			missing = append(missing, what)
		}
	}
	need("the cap on processes", limits.Processes <= spec.Caps.processLimit())
	need("the cap on memory", limits.DataSize <= spec.Caps.dataLimit())
	need("the cap on CPU time", limits.CPUTime <= spec.Caps.cpuLimit())
	need("dropped capabilities", noCapabilities.Match(status))
	need("no-new-privileges", noNewPrivileges.Match(status))
	need("its own processes", ownNamespace(pid, "pid"))
	need("its own network", ownNamespace(pid, "net"))
	if missing != nil {
		return fmt.Errorf("the box would lack %s; look for the cause in containers.conf", strings.Join(missing, ", "))
	}
	return nil
}

var (
	noCapabilities  = regexp.MustCompile(`(?m)^CapBnd:\s+0+$`)
	noNewPrivileges = regexp.MustCompile(`(?m)^NoNewPrivs:\s+1$`)
)

func ownNamespace(pid int, kind string) bool {
	its, itsErr := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
	ours, oursErr := os.Readlink("/proc/self/ns/" + kind)
	return itsErr == nil && oursErr == nil && its != ours
}

func (c *container) Holds() []string {
	caps, network := c.spec.Caps, "no network"
	if c.spec.Network {
		network = "A NETWORK, so every run is unrestricted_shell"
	}
	cgroup := func(controller, flag string) string {
		if c.engine.controls(controller) {
			return "a cgroup holds it too"
		}
		return "Podman would ignore " + flag + " here"
	}
	return []string{
		"walls: rootless, no capabilities, no new privileges, " + network,
		fmt.Sprintf("processes: %d, by RLIMIT_NPROC; %s", caps.Processes, cgroup("pids", "--pids-limit")),
		fmt.Sprintf("memory: %d MiB, by the adapter every %s; %s", caps.MemoryMiB, watchPause, cgroup("memory", "--memory")),
		fmt.Sprintf("cpu_time: %s, by the adapter every %s, and RLIMIT_CPU", caps.CPUTime, watchPause),
		fmt.Sprintf("time: %s, by the adapter, and Podman's --timeout", caps.Time),
		fmt.Sprintf("tmp: %d MiB, by the size of the tmpfs", caps.TmpMiB),
		fmt.Sprintf("output: %d KiB, by the adapter", caps.OutputKiB),
	}
}
