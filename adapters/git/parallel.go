package git

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// maxWorkers bounds how many large files one call holds at once.
const maxWorkers = 8

// fillPage works on items 0 to n-1 on several cores, and stops once the sizes
// that work reports pass room. It returns the results of the first items, in
// order and without a gap.
func fillPage[R any](ctx context.Context, n, room int, work func(item int) (R, int, error)) ([]R, error) {
	results := make([]R, n)
	var next, filled atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), maxWorkers, n) {
		group.Go(func() (err error) {
			// The kit's own recovery doesn't reach this goroutine.
			defer func() {
				if recover() != nil {
					err = errors.New("the adapter went wrong while it read a file")
				}
			}()
			for filled.Load() <= int64(room) && ctx.Err() == nil && err == nil {
				item := int(next.Add(1)) - 1
				if item >= n {
					break
				}
				var size int
				results[item], size, err = work(item)
				filled.Add(int64(size))
			}
			if err != nil {
				return err
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return results[:min(int(next.Load()), n)], err
}
