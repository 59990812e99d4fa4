package show

import (
	"fmt"
	"io"
	"time"
)

// Progress returns a function that tells how far a long job is: in place on a
// terminal, else a line at a time. A job that is soon done prints nothing.
func Progress(out io.Writer, doing string) func(done, total int64) {
	interval, end := 10*time.Second, "\n"
	if New(out).Columns > 0 {
		interval, end = 300*time.Millisecond, "\r"
	}
	last, shown := time.Now(), false
	return func(done, total int64) {
		switch {
		case done >= total && shown:
			fmt.Fprintf(out, "%s: %d of %d (100%%)\n", doing, total, total)
			shown = false
		case done < total && time.Since(last) >= interval:
			fmt.Fprintf(out, "%s: %d of %d (%d%%)%s", doing, done, total, 100*done/total, end)
			last, shown = time.Now(), true
		}
	}
}
