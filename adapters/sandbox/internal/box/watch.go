package box

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/procfs"
)

const watchPause = 25 * time.Millisecond

// watch adds up the box's processes, which without cgroups nothing else does.
// It returns the cap that they have passed.
func (c *container) watch(ctx context.Context) error {
	caps := c.spec.Caps
	proc, err := procfs.NewFS(fmt.Sprintf("/proc/self/fd/%d", c.proc.Fd()))
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchPause):
		}
		var processes procfs.Procs
		processes, err = proc.AllProcs()
		switch memory, cpu := usage(processes); {
		case memory>>20 >= uint64(caps.MemoryMiB): //nolint:gosec // checked to be positive
			return Memory
		case cpu >= caps.CPUTime:
			return CPUTime
		}
	}
	return Lost
}

// usage skips a process that has just ended. Its parent then has its CPU time.
func usage(processes procfs.Procs) (memory uint64, cpu time.Duration) {
	const tick = 10 * time.Millisecond
	for _, p := range processes {
		if stat, err := p.Stat(); err == nil {
			cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
		}
		if status, err := p.NewStatus(); err == nil {
			memory += status.RssAnon + status.RssShmem + status.VmSwap
		}
	}
	return memory, cpu
}
