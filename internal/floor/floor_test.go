package floor_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/floor"
)

func TestZeroFloorIsUp(t *testing.T) {
	if !(floor.Floor{}).Up() {
		t.Error("the zero floor is down")
	}
}

func TestOnlyFullModeWithoutAPanicLowersTheFloor(t *testing.T) {
	for _, mode := range []string{"", "observation", "full"} {
		for _, panicked := range []bool{false, true} {
			got, err := floor.Resolve(mode, panicked)
			if err != nil || got.Up() != (mode != "full" || panicked) || strings.Contains(got.String(), "interlock unlock") != panicked {
				t.Errorf("mode %q, panicked %t: got %v, %v", mode, panicked, got, err)
			}
		}
	}
}

func TestAnyOtherModeIsAnError(t *testing.T) {
	for _, mode := range []string{"FULL", "Full", " full", "full\n", `"full"`, "true", "1", "write", "observe", " "} {
		if got, err := floor.Resolve(mode, false); err == nil || !strings.Contains(err.Error(), "INTERLOCK_MODE") || !got.Up() {
			t.Errorf("%q: got %v, %v", mode, got, err)
		}
	}
}

// A method can change its receiver only through a pointer.
func TestFloorHasNoSetter(t *testing.T) {
	value := reflect.TypeFor[floor.Floor]()
	if reflect.PointerTo(value).NumMethod() != value.NumMethod() {
		t.Error("Floor has a method with a pointer receiver")
	}
	for field := range value.Fields() {
		if field.IsExported() || field.Type.Kind() != reflect.Bool {
			t.Errorf("the field %s could be changed through a Floor or its copy", field.Name)
		}
	}
}
