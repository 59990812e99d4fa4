package sandbox

import (
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	sandboxv1 "github.com/interlock/interlock/gen/interlock/tools/sandbox/v1"
	"github.com/interlock/interlock/internal/testbed"
)

// BenchmarkRun takes turns, so that other work on the machine slows each alike.
func BenchmarkRun(b *testing.B) {
	s := newSite(b, nil).serve(flags{})
	for i := range 1000 {
		s.write(files{"project/" + strconv.Itoa(i/50) + "/" + strconv.Itoa(i): "text"})
	}
	times := map[string][]float64{}
	timed := func(name string, step func()) {
		start := time.Now()
		step()
		times[name] = append(times[name], time.Since(start).Seconds()*1000)
	}
	for b.Loop() {
		timed("podman-ms", func() {
			must(b, exec.Command("podman", "run", "--rm", "--network=none", "--userns=keep-id", "--ulimit=nofile=4096:4096",
				"--volume="+s.path("project")+":/workspace", testbed.PodmanImage, "true").Run())
		})
		timed("adapter-ms", func() {
			call, preview := s.preview(&sandboxv1.Run{Command: []string{"true"}})
			result := s.Apply(call, preview.GetStateDigest()).GetResultJson()
			if state := s.Observe(call, preview.GetBeforeJson(), result).GetStateJson(); state != preview.GetAfterJson() {
				b.Fatal(state)
			}
		})
	}
	for name, each := range times {
		slices.Sort(each)
		b.ReportMetric(each[len(each)/2], name)
	}
}
