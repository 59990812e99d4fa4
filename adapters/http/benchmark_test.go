package http

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/internal/testbed"
)

// BenchmarkOverhead takes turns between Go's own client and the adapter, so that both meet the same load.
func BenchmarkOverhead(b *testing.B) {
	b.Run("Gitea", func(b *testing.B) {
		gitea := testbed.SharedGitea(b)
		repo := gitea.Admin.NewRepo(b)
		newIssue(b, repo)
		compare(b, gitea.URL+"/api/v1/repos/"+repo.FullName, repo.Owner.Token)
	})
	b.Run("Instant", func(b *testing.B) {
		title := []byte(`{"title":"Disk is full"}`)
		s := newServer(b, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPatch {
				title, _ = io.ReadAll(r.Body)
			}
			fmt.Fprintf(w, `{"body":%q,%s`, strings.Repeat("text ", 400), title[1:])
		})
		s.Start()
		compare(b, s.URL, writeToken)
	})
}

func compare(b *testing.B, endpoint, token string) {
	served := adaptertest.Start(b, Adapter(), adapterFile(b, "endpoint: "+endpoint, token, token, loopback+issueRoutes), adaptertest.FloorDown)
	direct := func(method, body string) {
		request, err := http.NewRequest(method, endpoint+"/issues/1", strings.NewReader(body))
		must(b, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		must(b, err)
		text, err := io.ReadAll(response.Body)
		must(b, err)
		must(b, response.Body.Close())
		holds(b, string(text), `"title"`)
	}
	times := map[string][]time.Duration{}
	timed := func(name string, work func()) {
		start := time.Now()
		work()
		times[name] = append(times[name], time.Since(start))
	}
	for i, r := 0, (rig{Served: served}); b.Loop(); i++ {
		timed("get-direct", func() { direct(http.MethodGet, "") })
		timed("get-adapter", func() {
			call := served.Call("http_get", `{"path":"/issues/1"}`)
			call.ArgsJson = resolve(b, served, call).GetArgsJson()
			holds(b, served.Read(call).GetResultJson(), `"title"`)
		})
		timed("patch-direct", func() { direct(http.MethodPatch, fmt.Sprintf(`{"title":"a%d"}`, i)) })
		timed("patch-adapter", func() {
			call := r.request("PATCH", "/issues/1", fmt.Sprintf(`{"title":"b%d"}`, i))
			call.ArgsJson = resolve(b, served, call).GetArgsJson()
			preview := served.Preview(call).GetPreview()
			result := served.Apply(call, preview.GetStateDigest()).GetResultJson()
			holds(b, served.Observe(call, preview.GetBeforeJson(), result).GetStateJson(), fmt.Sprintf(`"b%d"`, i))
		})
	}
	for name, each := range times {
		slices.Sort(each)
		b.ReportMetric(each[len(each)/2].Seconds()*1000, name+"-ms")
	}
}
