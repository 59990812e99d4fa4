// Package clients puts each client, installed outside the checkout, through
// the cases in testdata/cases.json against real replicas.
package clients

import (
	"slices"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestEachClientPassesTheSharedCases(t *testing.T) {
	t.Parallel()
	for _, language := range languages {
		t.Run(language.name, func(t *testing.T) {
			t.Parallel()
			client, w := language.install(t), newWorld(t)
			for _, c := range loadCases(t) {
				if c.Only == nil || slices.Contains(c.Only, language.name) {
					t.Run(c.Name, func(t *testing.T) { c.run(t, w, client) })
				}
			}
			t.Run("the manual's program", func(t *testing.T) {
				harness.Run(t, harness.Command(w.env(nil), client.documented[0], client.documented[1:]...)).Want(0, `"outcome":"OK"`, "# Demo")
			})
			t.Run("the example agent", func(t *testing.T) { runExample(t, w, client) })
		})
	}
}

// Each driver times its own calls, one after another on one connection.
func BenchmarkRead(b *testing.B) {
	w := newWorld(b)
	for _, language := range languages {
		client := language.install(b)
		b.Run(language.name, func(b *testing.B) {
			const reads = `{"do": "time", "times": 1000, "component": "demo", "tool": "git_read_file", "args": {"path": "README.md"}}`
			driver := startDriver(b, client, w.env(nil))
			driver.send(reads) // to warm up
			driver.receive()
			driver.send(reads)
			timed := driver.receive()
			if timed.MedianMS == 0 {
				b.Fatal(timed.Error)
			}
			b.ReportMetric(timed.MedianMS, "median-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}
