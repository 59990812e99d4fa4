// Package bench measures the real programs, with default settings, beside the
// stack that a team would assemble instead. docs/performance.md has the method.
package bench

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/process"
)

var (
	rounds    = flag.Int("rounds", 5, "how often each side takes its turn")
	roundTime = flag.Duration("round", 2*time.Second, "the length of a turn")
	profile   = flag.String("profile", "", "a file for the CPU profile of the first replica")
	records   = flag.Int("records", 10_000_000, "the size of the long log")

	// figures is printed as the last line.
	figures = map[string]float64{}
)

const setupVariable = "INTERLOCK_BENCH_SETUP"

// setup makes this program the adapter; given OPA's address, the sidecar's proxy; or given a gate's, a crowd of callers.
type setup struct {
	Dir                    string
	Scale                  int
	Delay                  time.Duration
	OPA, Database, Adapter string
	Gate                   string
	Callers, Rate          int
}

func (s setup) keys(name string) mtls.Files {
	stem := filepath.Join(s.Dir, "ca", name)
	return mtls.Files{CA: filepath.Join(s.Dir, "ca", "ca.crt"), Cert: stem + ".crt", Key: stem + ".key"}
}

func (s setup) start(t testing.TB, env ...string) (*harness.Process, string) {
	self, err := os.Executable()
	harness.Must(t, err)
	p := harness.Start(t, harness.Command(append(env, setupVariable+"="+encode(s)), self))
	return p, p.AwaitLog(`address=(\S+)\n`)[1]
}

func TestMain(m *testing.M) {
	ctx, stop := process.Start(context.Background())
	if text := os.Getenv(setupVariable); text != "" {
		if err := playPart(ctx, text); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	stop() // only its setting of the garbage collector is wanted
	harness.Main(m)
	if len(figures) > 0 {
		fmt.Println(encode(figures))
	}
}

func playPart(ctx context.Context, text string) error {
	var s setup
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return err
	}
	if s.Gate != "" {
		return crowd(ctx, s)
	}
	listener, err := net.Listen("tcp", harness.AnyPort)
	if err != nil {
		return err
	}
	fmt.Printf("address=%s\n", listener.Addr())
	if s.OPA != "" {
		return serveSidecar(ctx, listener, s)
	}
	return serveAdapter(ctx, listener, s)
}

func report(name string, value float64) {
	figures[name] = math.Round(100*value) / 100
	fmt.Printf("  %s: %.2f\n", strings.ReplaceAll(name, "_", " "), value)
}
