package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

const callers = 64

// rivals are the gate and the sidecar stack, on one PostgreSQL and one adapter.
func rivals(t testing.TB) (_ *site, interlock, sidecar *stack) {
	postgres := testbed.DurablePostgres(t)
	s := newSite(t, 1, 0, onPostgres(postgres.URL(t)))
	return s, s.interlock("interlock", 1), s.sidecar(postgres.URL(t))
}

func TestBothSidesDecideAlike(t *testing.T) {
	s, interlock, sidecar := rivals(t)
	random, seen := rand.New(rand.NewPCG(5, 6)), map[gatev1.Outcome]int{}
	for range 600 {
		errand := s.anyErrand(random, append([]string{"git_commit", "git_commit", "git_commit"}, readTools...))
		request := errand.request()
		if random.IntN(4) == 0 {
			breach := strings.NewReplacer(`"limit":50`, `"limit":501`, `"main"`, `"root"`, "timeout ", "", `{"path":"services/`, `{"path":"vendor/`)
			request.ArgsJson, request.Reason = breach.Replace(request.GetArgsJson()), "short"
		}
		ours, err := interlock.doors[0](errand.agent, request)
		harness.Must(t, err)
		theirs, err := sidecar.doors[0](errand.agent, request)
		harness.Must(t, err)
		if seen[ours.GetOutcome()]++; ours.GetOutcome() != theirs.GetOutcome() || ours.GetResultJson() != theirs.GetResultJson() {
			t.Fatalf("%v: the gate says %v, the sidecar %v", request, ours, theirs)
		}
	}
	if len(seen) != 4 {
		t.Errorf("want answers, verified changes, refusals and requests for approval; got %v", seen)
	}
}

func BenchmarkHeadline(b *testing.B) {
	s, interlock, sidecar := rivals(b)
	reads := compare(b, "Reads, 64 callers", load{errands: s.reads(), callers: callers}, interlock, sidecar)
	report("read_ratio", reads[0].rate()/reads[1].rate())
	mutations := compare(b, "Mutations, 64 callers", load{errands: s.mutations(), callers: callers}, interlock, sidecar)
	report("mutate_ratio", mutations[0].rate()/mutations[1].rate())
	report("gate_peak_mib", interlock.peakMiB(b))

	fmt.Println("\nStops, with three replicas under 64 callers")
	load{errands: append(s.reads(), s.mutations()...), callers: callers}.during(b, s.interlock("three replicas", 3), &tally{}, func() {
		stops := s.stopwatch()
		for range 40 * *rounds {
			stops.timeOne()
		}
		report("stop_p50_ms", stops.took.at(0.5))
		report("stop_p99_ms", stops.took.at(0.99))
	})
	s.verify()
}

func BenchmarkLatency(b *testing.B) {
	s, interlock, sidecar := rivals(b)
	reads := compare(b, "Reads, one caller", load{errands: s.reads(), callers: 1}, interlock, sidecar)
	report("read_p50_ratio", reads[0].answered.at(0.5)/reads[1].answered.at(0.5))
	report("read_p99_ratio", reads[0].answered.at(0.99)/reads[1].answered.at(0.99))
	compare(b, "Mutations, one caller", load{errands: s.mutations(), callers: 1}, interlock, sidecar)
	compare(b, "Reads, arriving at 2,000/s", load{errands: s.reads(), rate: 2000}, interlock, sidecar)
	compare(b, "Mutations, arriving at 1,000/s", load{errands: s.mutations(), rate: 1000}, interlock, sidecar)
	s.verify()
}

func BenchmarkVariants(b *testing.B) {
	postgres := testbed.DurablePostgres(b)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	b.Cleanup(collector.Close)
	// The port stays ours, and every export to it hangs.
	deadCollector := httptest.NewUnstartedServer(nil)
	b.Cleanup(deadCollector.Close)
	const tracingTo = "OTEL_EXPORTER_OTLP_ENDPOINT="
	plain, sqlite := newSite(b, 1, 0, onPostgres(postgres.URL(b))), newSite(b, 1, 0)
	traced := newSite(b, 1, 0, onPostgres(postgres.URL(b)), tracingTo+collector.URL)
	unheard := newSite(b, 1, 0, onPostgres(postgres.URL(b)), tracingTo+"http://"+deadCollector.Listener.Addr().String())
	usual := plain.interlock("gRPC, PostgreSQL", 1)
	stacks := []*stack{
		usual, sqlite.interlock("SQLite", 1), {"JSON", []door{jsonDoor(plain.gates[0].URL)}, usual.own},
		traced.interlock("every call traced", 1), unheard.interlock("traced, the collector down", 1),
	}
	reads := compare(b, "Reads, 64 callers", load{errands: plain.reads(), callers: callers}, stacks...)
	report("traced_ratio", reads[3].rate()/reads[0].rate())
	compare(b, "Mutations, 64 callers", load{errands: plain.mutations(), callers: callers}, stacks...)
	for _, s := range []*site{plain, sqlite, traced, unheard} {
		s.verify()
	}
}

func BenchmarkScale(b *testing.B) {
	postgres := testbed.DurablePostgres(b)
	small, large := newSite(b, 1, 0, onPostgres(postgres.URL(b))), newSite(b, 10, 0, onPostgres(postgres.URL(b)))
	usual := load{errands: small.reads(), callers: callers}
	reads := compareEach(b, "Reads, 64 callers", []load{usual, usual, {errands: large.reads(), callers: callers}},
		small.interlock("one replica", 1), small.interlock("three replicas", 3), large.interlock("ten times the policy", 1))
	report("replicas_ratio", reads[1].rate()/reads[0].rate())
	report("large_policy_ratio", reads[2].rate()/reads[0].rate())
	small.verify()
	large.verify()
}

func BenchmarkLongLog(b *testing.B) {
	postgres := testbed.DurablePostgres(b)
	database := postgres.URL(b)
	short, long := newSite(b, 1, 0, onPostgres(postgres.URL(b))), newSite(b, 1, 0, onPostgres(database))
	stacks := []*stack{short.interlock("a new log", 1), long.interlock(fmt.Sprint(*records, " records"), 1)}
	long.lengthenLog(database, *records)
	reads := compare(b, "Reads, 64 callers", load{errands: short.reads(), callers: callers}, stacks...)
	report("long_log_ratio", reads[1].rate()/reads[0].rate())
	count, took := long.verify()
	report("verify_records_per_s", float64(count)/took.Seconds())
	count, took = long.verify("--dir", long.install.Dir)
	report("verify_from_store_records_per_s", float64(count)/took.Seconds())
}

func BenchmarkStart(b *testing.B) {
	var took latencies
	for range 11 {
		install, began := harness.Init(b), time.Now()
		gate := install.Up()
		gate.Agent.Run("call", "demo", "git_read_file", `{"path": "README.md"}`).Want(0)
		took = append(took, time.Since(began))
		gate.Stop()
	}
	fmt.Println("\nFrom `up` to the first answer")
	report("start_p50_ms", took.at(0.5))
}
