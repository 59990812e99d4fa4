package bench

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/testbed"
)

func BenchmarkConsole(b *testing.B) {
	database := testbed.DurablePostgres(b).URL(b)
	s := newSite(b, 1, 0, onPostgres(database))
	compare(b, "Mutations, to fill the ledger", load{errands: s.mutations(), callers: callers}, s.interlock("one replica", 1))
	s.lengthenLog(database, 1_000_000)
	listed, err := s.admin().Admin.ListActions(b.Context(), &adminv1.ListActionsRequest{Limit: 1})
	harness.Must(b, err)
	action := listed.GetActions()[0].GetId()
	fmt.Println("\nThe console's pages, with a million records: ms at p50, and at worst")
	var slowest float64
	for _, page := range []string{
		"/", "/approvals", "/actions", "/actions/" + action, "/incidents", "/components", "/audit", "/audit?action=" + action,
		"/audit?principal=agent:nobody", "/audit?kind=stop", "/audit?target=nothing", "/audit?until=2020-01-01", "/audit?before=500000",
	} {
		var took latencies
		for range 21 {
			request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, s.gates[0].URL+page, nil)
			harness.Must(b, err)
			request.Header.Set("Cookie", "interlock="+s.gates[0].Admin.Token)
			began := time.Now()
			response, err := http.DefaultTransport.RoundTrip(request)
			harness.Must(b, err)
			body, err := io.ReadAll(response.Body)
			took = append(took, time.Since(began))
			harness.Must(b, response.Body.Close())
			if err != nil || response.StatusCode != http.StatusOK {
				b.Fatalf("%s: %s %v\n%s", page, response.Status, err, body)
			}
		}
		fmt.Printf("  %-42s %6.1f %6.1f\n", page, took.at(0.5), took.at(1))
		slowest = max(slowest, took.at(0.5))
	}
	report("console_slowest_page_ms", slowest)
}
