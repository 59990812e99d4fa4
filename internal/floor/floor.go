// Package floor is the write floor: whether this process may change anything.
//
// A Floor is resolved once, at boot, and passed by value. It has no setter.
package floor

import "fmt"

// Variable is the environment variable that holds the mode.
const Variable = "INTERLOCK_MODE"

// Floor says whether mutations are possible. The zero value is up: they aren't.
type Floor struct {
	down     bool
	panicked bool
}

// Resolve derives the floor from the value of [Variable] and from whether a
// panic marker is stored. A process must not start if it returns an error.
func Resolve(mode string, panicked bool) (Floor, error) {
	switch mode {
	case "", "observation":
		return Floor{panicked: panicked}, nil
	case "full":
		return Floor{down: !panicked, panicked: panicked}, nil
	default:
		return Floor{}, fmt.Errorf("%s is %q; it must be observation (the default) or full", Variable, mode)
	}
}

// Up reports whether mutations are impossible.
func (f Floor) Up() bool { return !f.down }

// String says how the floor stands, and what would change that.
func (f Floor) String() string {
	switch {
	case f.down:
		return "down: changes are possible"
	case f.panicked:
		return "up after a panic; an operator must run `interlock unlock` and restart with " + Variable + "=full"
	default:
		return "up in observation mode; an operator must restart with " + Variable + "=full to allow changes"
	}
}
