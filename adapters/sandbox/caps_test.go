package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

// uniqueSleep is a command that no other process on the host has.
func uniqueSleep() string { return fmt.Sprint("sleep ", 1e8+rand.IntN(1e8)) }

func TestEachCapEndsARunAndSparesAModestOne(t *testing.T) {
	t.Parallel()
	const hold = "dd if=/dev/zero bs=%dM count=1 | sleep %s"
	const modest = "yes | head -c 1000; i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done; "
	for _, c := range []struct{ name, endedBy, caps, script string }{
		{"modest", "exit", "memory_mib: 48, cpu_time: 1s, output_kib: 1, time: 10s", modest + fmt.Sprintf(hold, 20, "0.2")},
		{"memory of three processes", "memory", "memory_mib: 48", strings.Repeat(fmt.Sprintf(hold, 20, "60")+" & ", 3) + "wait"},
		{"CPU of two processes", "cpu_time", "cpu_time: 1s", "yes >/dev/null & yes >/dev/null"},
		{"output", "output", "output_kib: 1", "yes"},
		{"time", "time", "time: 1s", "trap '' TERM; sleep 60"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			straggler := uniqueSleep()
			r := newSite(t, nil, "caps: {"+c.caps+"}").serve(flags{}).run(shell("setsid " + straggler + " & " + c.script))
			if r.EndedBy != c.endedBy || len(r.Stdout) > 1<<10 || r.Truncated != (c.endedBy == "output") || alive(straggler) {
				t.Errorf("want it ended by %s, with no process left; got %+v", c.endedBy, r)
			}
		})
	}
}

func TestTheKernelBoundsProcessesAndTmp(t *testing.T) {
	t.Parallel()
	const spawn = "for i in $(seq %d); do sleep 60 & done"
	s := newSite(t, nil, "caps: {processes: 24, tmp_mib: 2, memory_mib: 64}").serve(flags{})
	s.try(false, []string{"head -c 1000000 /dev/zero >/tmp/a", fmt.Sprintf(spawn, 8)}, nil)
	s.try(false, nil, []string{
		"head -c 3000000 /dev/zero >/tmp/a", "head -c 3000000 /dev/zero >/dev/shm/a", "ulimit -u 100",
		"dd if=/dev/null bs=1500M count=1", fmt.Sprintf(spawn, 30),
	})
}

func TestAStopEndsARunningCommandWithinHalfASecond(t *testing.T) {
	for _, mode := range []string{"podman", "host"} {
		s, straggler := newSite(t, nil).serve(flags{mode: mode}), uniqueSleep()
		// The pipe's reader sees its end once no process of the command is left.
		call, preview := s.preview(shell("trap '' TERM; mkfifo pipe; exec 3>pipe; " + straggler + " & " + straggler))
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			_, _ = s.Client.Apply(ctx, &adapterv1.ApplyRequest{Call: call, StateDigest: preview.GetStateDigest(), Deadline: timestamppb.New(time.Now().Add(time.Minute))})
		}()
		await(t, "the pipe", func() bool { return syscall.Access(s.path("project/pipe"), 0) == nil })
		pipe, err := os.Open(s.path("project/pipe"))
		must(t, err)
		await(t, "the command", func() bool { return alive(straggler) })

		stopped := time.Now()
		stop()
		_, _ = pipe.Read(make([]byte, 1))
		took := time.Since(stopped)
		must(t, pipe.Close())
		t.Logf("%s: ended %s after the stop", mode, took)
		state := s.Observe(call, preview.GetBeforeJson(), "").GetStateJson()
		if took > 500*time.Millisecond || alive(straggler) || !strings.Contains(state, `"stop"`) || !strings.Contains(state, "added pipe") {
			t.Errorf("%s: it ended after %s, and is observed as %s", mode, took, state)
		}
	}
}

func TestARunEndsInTimeToAnswerTheGate(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil).serve(flags{mode: "host"})
	call, preview := s.preview(shell("echo begun; sleep 60"))
	if r := s.decode(s.ApplyBy(call, preview.GetStateDigest(), time.Now().Add(reportTime+time.Second))); r.EndedBy != "time" || r.Stdout != "begun\n" {
		t.Errorf("got %+v", r)
	}
}
