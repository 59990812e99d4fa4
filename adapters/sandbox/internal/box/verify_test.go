package box

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

var someCaps = Caps{Time: time.Second, CPUTime: time.Second, MemoryMiB: 64, Processes: 16, TmpMiB: 1, OutputKiB: 1}

// Each real box in the adapter's tests is the control.
func TestAProcessThatIsNotConfinedIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has boxes")
	}
	err := verify(os.Getpid(), Spec{Caps: someCaps})
	for _, want := range []string{"cap on processes", "cap on memory", "cap on CPU time", "its own processes", "its own network"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in %v", want, err)
		}
	}
}

func TestOnlyALocalRootlessPodmanWillDoAndOnlyItsRealControllersAreUsed(t *testing.T) {
	const good = `"security":{"rootless":true,"seccompEnabled":true}`
	for _, c := range []struct {
		host, refusal string
		cgroup        bool
	}{
		{good + `,"cgroupVersion":"v2","cgroupControllers":["memory"]`, "", true},
		{good + `,"cgroupVersion":"v2","cgroupControllers":["pids"]`, "", false},
		{good + `,"cgroupVersion":"v1","cgroupControllers":["memory"]`, "", false},
		{good + `,"serviceIsRemote":true`, "another machine", false},
		{`"security":{"seccompEnabled":true}`, "ordinary user", false},
		{`"security":{"rootless":true}`, "seccomp", false},
	} {
		e := &engine{}
		if err := json.Unmarshal([]byte(`{"host":{`+c.host+`}}`), e); err != nil {
			t.Fatal(err)
		}
		if err := e.check(); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s gives %v", c.host, err)
		}
		box := &container{engine: e, spec: Spec{Command: []string{"true"}, Mounts: []Mount{{Source: "/a", Target: "/b"}}, Caps: someCaps}}
		args, err := box.createArguments()
		ignored := strings.Contains(strings.Join(box.Holds(), "\n"), "would ignore --memory")
		if err != nil || slices.Contains(args, "--memory=64m") != c.cgroup || ignored == c.cgroup {
			t.Errorf("%s gives %v, %v and %v", c.host, args, box.Holds(), err)
		}
	}
}
