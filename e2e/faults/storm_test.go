package faults

import (
	"math/rand/v2"
	"syscall"
	"time"
)

// storm injects faults in rounds. Those of one round overlap.
type storm struct {
	*cluster
	random *rand.Rand
	deck   []fault
	counts map[string]int
	total  int
}

// fault breaks one of a part's instances, and returns what mends it.
type fault struct {
	name   string
	part   part
	inject func(instance int) (mend func())
}

// part is in the order of mending: a gate can't boot without its store.
type part int

const (
	theStore part = iota
	anAdapter
	aGate
	parts
)

func newStorm(c *cluster, seed uint64) *storm {
	return &storm{cluster: c, random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
}

func (s *storm) faults() []fault {
	return []fault{
		{"kill gate", aGate, func(i int) func() {
			s.replica(i).kill()
			return func() { s.startReplica(i) }
		}},
		{"freeze gate", aGate, func(i int) func() { return freeze(s.replica(i)) }},
		{"kill adapter", anAdapter, func(i int) func() {
			s.adapters[i].kill()
			return func() { s.startAdapter(i) }
		}},
		{"freeze adapter", anAdapter, func(i int) func() { return freeze(s.adapters[i]) }},
		{"cut adapter", anAdapter, func(i int) func() {
			s.adapters[i].front.Cut()
			return func() {}
		}},
		{"restart postgres", theStore, func(int) func() {
			s.postgres.Stop(s.t)
			return func() { s.postgres.Start(s.t) }
		}},
		{"crash postgres", theStore, func(int) func() {
			s.postgres.Crash(s.t)
			return func() { s.postgres.Start(s.t) }
		}},
		{"cut store", theStore, func(i int) func() {
			s.seats[i].toStore.Cut()
			return func() {}
		}},
		{"lose store replies", theStore, func(i int) func() {
			// Any round trip may be the one that commits.
			sometimes := func([]byte) bool { return rand.N(8) == 0 }
			s.seats[i].toStore.LoseReply.Store(&sometimes)
			return func() {
				s.seats[i].toStore.LoseReply.Store(nil)
				s.seats[i].toStore.Cut() // a doomed connection would fail after the mending
			}
		}},
	}
}

func freeze(process interface{ Signal(syscall.Signal) }) (thaw func()) {
	process.Signal(syscall.SIGSTOP)
	return func() { process.Signal(syscall.SIGCONT) }
}

// draw deals up to three faults, each of another part, from a shuffled deck, so
// that even a short run has every kind.
func (s *storm) draw() (hand []fault) {
	var taken [parts]bool
	for range 1 + s.random.IntN(int(parts)) {
		if len(s.deck) == 0 {
			s.deck = s.faults()
			s.random.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
		}
		if next := s.deck[0]; !taken[next.part] {
			hand, s.deck, taken[next.part] = append(hand, next), s.deck[1:], true
		}
	}
	return hand
}

func (s *storm) round() {
	instances := [parts]int{theStore: len(s.seats), anAdapter: len(s.adapters), aGate: len(s.seats)}
	var mends [parts]func()
	var storeFailedAt time.Time
	var killed *replica
	for _, f := range s.draw() {
		s.pause(100*time.Millisecond, 300*time.Millisecond)
		instance := s.random.IntN(instances[f.part])
		if f.part == theStore {
			storeFailedAt = time.Now()
		} else if f.name == "kill gate" {
			killed = s.replica(instance)
		}
		mends[f.part] = f.inject(instance)
		s.counts[f.name]++
		s.total++
	}
	if killed != nil {
		killed.doomedFrom = storeFailedAt
	}
	if s.random.IntN(8) == 0 {
		s.pause(3*time.Second, 4*time.Second) // long enough for others to settle a frozen replica's actions
	}
	s.pause(50*time.Millisecond, 700*time.Millisecond)
	for _, mend := range mends {
		if mend != nil {
			mend()
		}
	}
	s.awaitStore()
}

func (s *storm) pause(least, most time.Duration) {
	time.Sleep(least + time.Duration(s.random.Int64N(int64(most-least))))
}
