package process

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage may gather between collections. The live heap is
// a few megabytes, so Go's default would collect constantly; but a larger fixed
// ratio would multiply the memory of a process that is overloaded.
const headroom = 44 << 20

// keepHeadroom sets the collector's ratio anew after each collection.
func keepHeadroom() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	live := uint64(1)
	for _, sample := range samples {
		live += sample.Value.Uint64()
	}
	debug.SetGCPercent(int(min(max(100*headroom/live, 50), 800))) //nolint:gosec // at most 800
	runtime.AddCleanup(new([32]byte), func(struct{}) { keepHeadroom() }, struct{}{})
}
