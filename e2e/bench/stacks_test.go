package bench

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/client"
)

// stack is one side of a comparison.
type stack struct {
	name string
	// doors lead to its replicas, which callers share evenly.
	doors []door
	// own are its processes, without the adapter and PostgreSQL.
	own []*harness.Process
}

// site is an install with the estate's policy, and the idle adapter.
type site struct {
	t testing.TB
	*estate
	install *harness.Install
	adapter string
	env     []string
	gates   []*harness.Gate
}

// newSite keeps its state in SQLite unless env says otherwise.
func newSite(t testing.TB, scale int, delay time.Duration, env ...string) *site {
	s := &site{t: t, estate: newEstate(scale), install: harness.Init(t), env: env}
	for name, text := range s.policyFiles() {
		s.install.Write("policy/"+name, text)
	}
	settings := s.install.Read("interlock.yaml")
	for i := range agents {
		settings += fmt.Sprintf("  - {principal: %q, sha256: \"%x\"}\n", agentName(i), sha256.Sum256([]byte(agentToken(i))))
	}
	s.install.Write("interlock.yaml", settings)
	_, s.adapter = setup{Dir: s.install.Dir, Scale: scale, Delay: delay}.start(t, env...)
	return s
}

func onPostgres(url string) string { return "INTERLOCK_DATABASE_URL=" + url }

// interlock starts replicas until there are that many.
func (s *site) interlock(name string, replicas int) *stack {
	for len(s.gates) < replicas {
		command := s.install.ServeCommand(append(s.env, harness.FullMode)...)
		if *profile != "" && len(s.gates) == 0 {
			command.Args = append(command.Args, "--cpu-profile", *profile)
		}
		if s.gates = append(s.gates, s.install.ServeWith(command)); len(s.gates) == 1 {
			s.register()
		}
	}
	out := &stack{name: name}
	for _, gate := range s.gates[:replicas] {
		out.doors, out.own = append(out.doors, grpcDoor(s.t, gate.GRPC)), append(out.own, gate.Process)
	}
	return out
}

func (s *site) admin() *client.Client { return s.gates[0].Admin.SDK() }

func (s *site) register() {
	admin := s.admin().Admin
	for name := range s.Components {
		_, err := admin.RegisterComponent(s.t.Context(), &adminv1.RegisterComponentRequest{Name: name, Addresses: []string{s.adapter}})
		harness.Must(s.t, err)
		_, err = admin.PromoteComponent(s.t.Context(), &adminv1.PromoteComponentRequest{Name: name})
		harness.Must(s.t, err)
	}
}

// verify returns how long `audit verify` took over how many records.
func (s *site) verify(flags ...string) (records int64, took time.Duration) {
	command := s.gates[0].Admin.Command(append([]string{"audit", "verify", "-o", "json"}, flags...)...)
	command.Env = append(command.Env, s.env...)
	began := time.Now()
	output, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
	_, seq, _ := strings.Cut(strings.ReplaceAll(string(output), " ", ""), `"seq":"`)
	_, err = fmt.Sscanf(seq, "%d", &records)
	harness.Must(s.t, err)
	fmt.Printf("  the chain of %d records verifies\n", records)
	return records, time.Since(began)
}

// sidecarConnections was the fastest of 4, 8, 16, 32 and 64.
var sidecarConnections = "32"

// sidecar starts OPA and the proxy, on the site's own adapter.
func (s *site) sidecar(database string) *stack {
	rules, err := os.ReadFile(testbed.Root(s.t) + "/e2e/bench/testdata/sidecar.rego")
	harness.Must(s.t, err)
	s.install.Write("opa/sidecar.rego", string(rules))
	s.install.Write("opa/data.json", encode(s.estate))
	address := fmt.Sprint("127.0.0.1:", testbed.FreePort(s.t))
	opa := harness.Start(s.t, harness.Command([]string{"GOGC=400"}, testbed.Program(s.t, "opa"), "run", "--server", "--addr", address,
		"--log-level", "error", "--skip-version-check", "--optimize-store-for-read-speed", s.install.Path("opa")))
	harness.Await(s.t, "OPA", func() bool {
		response, err := http.Get("http://" + address + "/health")
		return err == nil && response.Body.Close() == nil
	})
	proxy, port := setup{Dir: s.install.Dir, Scale: s.scale, OPA: address, Database: database + "&pool_max_conns=" + sidecarConnections, Adapter: s.adapter}.start(s.t)
	return &stack{"sidecar", []door{grpcDoor(s.t, port)}, []*harness.Process{opa, proxy}}
}
