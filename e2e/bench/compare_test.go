package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
)

// result is one stack's part in a comparison.
type result struct {
	tally
	rates        []float64 // calls a second, in each round
	own, machine time.Duration
}

func (r *result) rate() float64 { return slices.Sorted(slices.Values(r.rates))[len(r.rates)/2] }

// compare gives the stacks turns, so that a change in the machine's mood falls on all alike.
func compare(t testing.TB, title string, l load, stacks ...*stack) []*result {
	return compareEach(t, title, slices.Repeat([]load{l}, len(stacks)), stacks...)
}

func compareEach(t testing.TB, title string, loads []load, stacks ...*stack) (results []*result) {
	for i, s := range stacks {
		loads[i].during(t, s, &tally{}, func() { time.Sleep(*roundTime / 4) }) // warms up
		results = append(results, &result{})
	}
	for range *rounds {
		for i, s := range stacks {
			r := results[i]
			calls, own, machine, began := len(r.answered), s.cpu(t), machineCPU(t), time.Now()
			loads[i].during(t, s, &r.tally, func() { time.Sleep(*roundTime) })
			r.rates = append(r.rates, float64(len(r.answered)-calls)/time.Since(began).Seconds())
			r.own, r.machine = r.own+s.cpu(t)-own, r.machine+machineCPU(t)-machine
			if t.Failed() {
				t.FailNow()
			}
		}
	}
	fmt.Printf("\n%-34s %9s %8s %8s %11s %11s %9s\n", title, "calls/s", "p50 ms", "p99 ms", "own µs/call", "all µs/call", "peak MiB")
	for i, r := range results {
		calls := int64(len(r.answered))
		fmt.Printf("  %-32s %9.0f %8.2f %8.2f %11d %11d %9.0f\n", stacks[i].name, r.rate(), r.answered.at(0.5), r.answered.at(0.99),
			r.own.Microseconds()/calls, r.machine.Microseconds()/calls, stacks[i].peakMiB(t))
	}
	return results
}

// tick is the unit of CPU time in /proc.
const tick = 10 * time.Millisecond

// sumOf adds up some of the numbers that follow a mark in a file below /proc.
func sumOf(t testing.TB, file, mark string, positions ...int) (sum int) {
	text, err := os.ReadFile("/proc/" + file)
	harness.Must(t, err)
	_, rest, _ := strings.Cut(string(text), mark)
	for _, position := range positions {
		number, err := strconv.Atoi(strings.Fields(rest)[position])
		harness.Must(t, err)
		sum += number
	}
	return sum
}

// machineCPU is user, nice, system and interrupt time.
func machineCPU(t testing.TB) time.Duration {
	return tick * time.Duration(sumOf(t, "stat", "cpu ", 0, 1, 2, 5, 6))
}

func (s *stack) cpu(t testing.TB) (total time.Duration) {
	for _, p := range s.own {
		total += tick * time.Duration(sumOf(t, fmt.Sprint(p.PID(), "/stat"), ") ", 11, 12))
	}
	return total
}

func (s *stack) peakMiB(t testing.TB) (total float64) {
	for _, p := range s.own {
		total += float64(sumOf(t, fmt.Sprint(p.PID(), "/status"), "VmHWM:", 0)) / 1024
	}
	return total
}
