package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/interlock/interlock/internal/testbed"
)

// admitted is the default of limits.calls_in_flight.
const admitted = 1024

// BenchmarkOverload offers ten times what can be served. That takes a slow adapter:
// with a quick one, two cores couldn't serve at the gate's capacity and also offer so much.
func BenchmarkOverload(b *testing.B) {
	fmt.Println("\nCalls arriving at ten times the capacity")
	overload(b, "overload", time.Second, setup{Rate: 10 * admitted})
}

// BenchmarkFlood leaves no CPU idle.
func BenchmarkFlood(b *testing.B) {
	fmt.Println("\nTen times the callers that are admitted, who try again at once")
	overload(b, "flood", 0, setup{Callers: 10 * admitted})
}

func overload(b *testing.B, name string, delay time.Duration, callers setup) {
	s := newSite(b, 1, delay, onPostgres(testbed.DurablePostgres(b).URL(b)))
	interlock, stops := s.interlock("interlock", 1), s.stopwatch()
	callers.Gate = s.gates[0].GRPC
	crowd, _ := callers.start(b)
	time.Sleep(time.Second)
	for began := time.Now(); time.Since(began) < time.Duration(*rounds)**roundTime; time.Sleep(20 * time.Millisecond) {
		stops.timeOne()
	}
	fmt.Print(crowd.Stop().Want(0).Stderr)
	report(name+"_stop_p99_ms", stops.took.at(0.99))
	report(name+"_peak_mib", interlock.peakMiB(b))
	s.verify()
}

// crowd is a process of its own, or the stopwatch would queue behind its goroutines.
func crowd(ctx context.Context, s setup) error {
	gate, conn, err := dial(s.Gate)
	if err != nil {
		return err
	}
	fmt.Printf("address=%s\n", s.Gate)
	var counted tally
	load{errands: newEstate(1).reads(), callers: s.Callers, rate: s.Rate, mayShed: true}.apply(ctx, &stack{doors: []door{gate}}, &counted)
	fmt.Fprintf(os.Stderr, "  %d answered, %d shed; shed in %.2f ms at p50, %.2f at p99\n", len(counted.answered), len(counted.shed), counted.shed.at(0.5), counted.shed.at(0.99))
	return errors.Join(counted.wrong, conn.Close())
}
