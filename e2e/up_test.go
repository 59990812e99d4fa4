package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// Phrases from the command lines of the children of `up`.
const (
	gateChild    = "interlock serve"
	adapterChild = "adapters/demo.yaml"
)

func awaitRead(t *testing.T, gate *harness.Gate, component string) {
	t.Helper()
	harness.Await(t, "a read of "+component, func() bool { return gate.Agent.Run("call", component, "git_read_file", readme).Code == 0 })
}

// addAdapter serves the demo repository once more, with a credential from a variable.
func addAdapter(install *harness.Install, name, variable string) {
	install.Write("adapters/"+name+".yaml", fmt.Sprintf(`adapter: git
components:
  - {name: %s, endpoint: ../demo.git, credentials: {read: {env: %s}}}
tls: {ca_file: ../ca/ca.crt, cert_file: ../ca/adapter-demo.crt, key_file: ../ca/adapter-demo.key}
`, name, variable))
}

func TestUpRestartsAKilledChildAtTheSameAddress(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	install.LetCommitsStand()
	gate := install.Up(harness.FullMode)
	for i, child := range []string{adapterChild, gateChild} {
		gate.KillChild(child)
		awaitRead(t, gate, "demo")
		wantOutcome(t, gate.Agent.Call("demo", "git_commit", commitTo(fmt.Sprint("fix", i))), gatev1.Outcome_OUTCOME_VERIFIED)
	}
	gate.Admin.Run("audit", "verify").Want(0)
	gate.Stop().Want(0, "the adapter demo ended", "the gate ended")
}

func TestNoChildOutlivesUp(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			install := harness.Init(t)
			gate := install.Up()
			children := []int{gate.Child(gateChild), gate.Child(adapterChild)}
			gate.Signal(signal)
			gate.Wait() // for the children too, which share its output
			for _, pid := range children {
				harness.Await(t, fmt.Sprint("the end of process ", pid), func() bool { return harness.Ended(t, pid) })
			}
			install.Up().Agent.Run("call", "demo", "git_read_file", readme).Want(0)
		})
	}
}

func TestASecondUpLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Up()
	harness.Run(t, install.UpCommand()).Want(1, "is up already")
	if address := strings.TrimSpace(install.Read("address")); address != gate.URL {
		t.Errorf("the address file says %s, not %s", address, gate.URL)
	}
}

func TestEachAdapterGetsOnlyItsOwnSecretsAndTheGateNone(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("reads the children's environments from /proc")
	}
	install := harness.Init(t)
	addAdapter(install, "one", "TOKEN_ONE")
	addAdapter(install, "two", "TOKEN_TWO")
	gate := install.Up("TOKEN_ONE=secret-one", "TOKEN_TWO=secret-two", "UNRELATED=secret-other", "INTERLOCK_TOKEN=secret-caller")
	for child, want := range map[string]string{gateChild: "", adapterChild: "", "one.yaml": "TOKEN_ONE=secret-one", "two.yaml": "TOKEN_TWO=secret-two"} {
		environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", gate.Child(child)))
		harness.Must(t, err)
		var secrets string
		for entry := range strings.SplitSeq(string(environment), "\x00") {
			if strings.Contains(entry, "=secret-") {
				secrets += entry
			}
		}
		if secrets != want {
			t.Errorf("%s has %q, want %q", child, secrets, want)
		}
	}
}

func TestAMistakenAdapterFileLeavesTheOldProcessRunning(t *testing.T) {
	t.Parallel()
	for name, mistake := range map[string][2]string{"an unknown key": {"endpoint:", "endpiont:"}, "an endpoint that the adapter refuses": {"../demo.git", "ssh://localhost/demo.git"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			install := harness.Init(t)
			gate := install.Up()
			before := gate.Child(adapterChild)
			install.Edit("adapters/demo.yaml", mistake[0], mistake[1])
			gate.AwaitLog(`was not taken up.*demo.yaml:4`)
			gate.Agent.Run("call", "demo", "git_read_file", readme).Want(0)
			if gate.Child(adapterChild) != before {
				t.Error("the adapter was restarted")
			}
		})
	}
}

func TestUpFollowsAChangedAndARemovedAdapterFile(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Up()
	install.Edit("adapters/demo.yaml", "../demo.git", ownRepository(t))
	harness.Await(t, "a read of the other repository", func() bool {
		return strings.Contains(gate.Agent.Call("demo", "git_read_file", readme).GetResultJson(), "My own")
	})
	pid := gate.Child(adapterChild)
	harness.Must(t, os.Remove(install.Path("adapters/demo.yaml")))
	harness.Await(t, "the end of the adapter", func() bool { return harness.Ended(t, pid) })
	if answer := gate.Agent.Call("demo", "git_read_file", readme); answer.GetOutcome() == gatev1.Outcome_OUTCOME_OK {
		t.Errorf("the component still answers: %v", answer)
	}
}

func TestUpRenewsTheGatesCertificate(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	first := install.Read("ca/gate.crt")
	install.Up().Agent.Run("call", "demo", "git_read_file", readme).Want(0)
	if install.Read("ca/gate.crt") == first {
		t.Error("the gate still has the certificate from init, which will expire")
	}
}
