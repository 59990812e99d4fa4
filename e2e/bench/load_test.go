package bench

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// load is either callers who each wait for their answer, or arrivals at a fixed rate a second.
type load struct {
	errands       []errand
	callers, rate int
	// mayShed accepts RESOURCE_EXHAUSTED as an answer.
	mayShed bool
}

type latencies []time.Duration

// at returns a quantile in milliseconds.
func (l latencies) at(quantile float64) float64 {
	if len(l) == 0 {
		return 0
	}
	slices.Sort(l)
	return l[int(quantile*float64(len(l)-1))].Seconds() * 1000
}

// tally is safe for concurrent use while a load runs.
type tally struct {
	mu             sync.Mutex
	answered, shed latencies
	// wrong is the first wrong answer, which ends the load.
	wrong error
}

// apply runs until ctx ends, and then waits for the answers.
func (l load) apply(ctx context.Context, s *stack, into *tally) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	call := func(caller int, due time.Time) {
		errand := l.errands[rand.IntN(len(l.errands))]
		request := errand.request()
		answer, err := s.doors[caller%len(s.doors)](errand.agent, request)
		took, list := time.Since(due), &into.answered
		if l.mayShed && status.Code(err) == codes.ResourceExhausted {
			list, err = &into.shed, nil
		} else if err == nil {
			err = check(request, answer)
		}
		into.mu.Lock()
		defer into.mu.Unlock()
		if *list = append(*list, took); err != nil && into.wrong == nil {
			into.wrong = err
			abort()
		}
	}
	var calling sync.WaitGroup
	for caller := range l.callers {
		calling.Go(func() {
			for ctx.Err() == nil {
				call(caller, time.Now())
			}
		})
	}
	// A call's time counts from when it was due, so a stall can't hide by delaying arrivals.
	for began, i := time.Now(), 0; l.rate > 0 && ctx.Err() == nil; i++ {
		due := began.Add(time.Duration(i) * time.Second / time.Duration(l.rate))
		time.Sleep(time.Until(due))
		calling.Go(func() { call(i, due) })
	}
	calling.Wait()
}

// during keeps the load up for as long as do takes.
func (l load) during(t testing.TB, s *stack, into *tally, do func()) {
	ctx, finish := context.WithCancel(t.Context())
	var applying sync.WaitGroup
	defer applying.Wait()
	defer finish()
	applying.Go(func() {
		if l.apply(ctx, s, into); into.wrong != nil {
			t.Errorf("%s: %v", s.name, into.wrong)
		}
	})
	do()
}
