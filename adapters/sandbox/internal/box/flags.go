package box

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// walls are spelt out even where they are defaults, which containers.conf can change.
var walls = []string{
	"--userns=keep-id", "--cap-drop=all", "--security-opt=no-new-privileges", "--pid=private", "--ipc=private", "--uts=private",
	"--read-only", "--read-only-tmpfs=false", "--image-volume=ignore", "--env-host=false", "--http-proxy=false", "--env=HOME=/tmp",
	"--init", "--pull=never", "--log-driver=none", "--no-healthcheck", "--systemd=false", "--restart=no",
	"--ulimit=core=0:0", "--ulimit=nofile=4096:4096",
}

// The kernel's own limits, for each process, lie a little past the caps on the
// whole box. They hold even while the adapter is frozen.
func (c Caps) cpuLimit() uint64     { return seconds(c.CPUTime) + 1 }
func (c Caps) processLimit() uint64 { return uint64(c.Processes) } //nolint:gosec // checked to be positive

// dataLimit counts memory that is only reserved, as runtimes do, so it has room to spare.
func (c Caps) dataLimit() uint64 { return uint64(c.MemoryMiB+1024) << 20 } //nolint:gosec // checked to be positive

func seconds(d time.Duration) uint64 { return uint64((d + time.Second - 1) / time.Second) } //nolint:gosec // checked to be positive

func (c *container) createArguments() ([]string, error) {
	spec, caps := c.spec, c.spec.Caps
	entrypoint, _ := json.Marshal(spec.Command[:1]) // strings always encode
	network := "none"
	if spec.Network {
		network = "private"
	}
	args := append([]string{
		"create", "--name=" + c.name, "--pidfile=" + c.pidFile(), "--network=" + network,
		"--workdir=" + spec.Mounts[0].Target, "--entrypoint=" + string(entrypoint),
		fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid()),
		fmt.Sprintf("--timeout=%d", seconds(caps.Time)+1),
		fmt.Sprintf("--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777,size=%dm", caps.TmpMiB),
		fmt.Sprintf("--shm-size=%dm", caps.TmpMiB),
		fmt.Sprintf("--ulimit=nproc=%d:%[1]d", caps.processLimit()),
		fmt.Sprintf("--ulimit=cpu=%d:%[1]d", caps.cpuLimit()),
		fmt.Sprintf("--ulimit=data=%d:%[1]d", caps.dataLimit()),
	}, walls...)
	if c.engine.controls("memory") {
		args = append(args, fmt.Sprintf("--memory=%dm", caps.MemoryMiB))
	}
	if c.engine.controls("pids") {
		args = append(args, fmt.Sprintf("--pids-limit=%d", caps.Processes))
	}
	for _, m := range spec.Mounts {
		volume, err := c.volume(m)
		if err != nil {
			return nil, err
		}
		args = append(args, volume)
	}
	return append(append(args, "--", spec.Image), spec.Command[1:]...), nil
}

func (c *container) volume(m Mount) (_ string, err error) {
	if m.Hidden {
		if m.Source, err = c.cover(m.Source); err != nil {
			return "", err
		}
	}
	if strings.Contains(m.Source+m.Target, ":") {
		return "", fmt.Errorf("%s can't be mounted at %s: Podman takes no colon in either path", m.Source, m.Target)
	}
	mode := "ro"
	if m.Writable {
		mode = "rw"
	}
	// With rbind, a file system that is mounted inside would stay writable.
	return fmt.Sprintf("--volume=%s:%s:%s,bind,nosuid,nodev", m.Source, m.Target, mode), nil
}

// cover returns something of the same kind as path, that nobody may open.
func (c *container) cover(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	cover := filepath.Join(c.dir, "file")
	if info.IsDir() {
		cover = filepath.Join(c.dir, "folder")
	}
	if _, err := os.Lstat(cover); err == nil {
		return cover, nil
	}
	if info.IsDir() {
		return cover, os.Mkdir(cover, 0)
	}
	return cover, os.WriteFile(cover, nil, 0)
}
