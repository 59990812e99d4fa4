// Package version names the running build.
package version

import "runtime/debug"

// String returns the module version that the Go toolchain stamped.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
