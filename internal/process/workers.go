package process

import "sync/atomic"

// Workers starts functions as a go statement does, but keeps goroutines for
// the next ones, which are so spared the growing of a new stack.
type Workers struct {
	work chan func()
	idle atomic.Int64
	done <-chan struct{}
}

// NewWorkers keeps goroutines until done is closed.
func NewWorkers(done <-chan struct{}) *Workers {
	return &Workers{work: make(chan func()), done: done}
}

// Go never waits.
func (w *Workers) Go(do func()) {
	select {
	case w.work <- do:
	default:
		go w.run(do)
	}
}

func (w *Workers) run(do func()) {
	const mostIdle = 128
	for ; do != nil; w.idle.Add(-1) {
		do()
		if do = nil; w.idle.Add(1) <= mostIdle {
			select {
			case do = <-w.work:
			case <-w.done:
			}
		}
	}
}
