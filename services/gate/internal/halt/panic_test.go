package halt_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/halt"
)

func unlock(w *World) []string {
	return []string{"unlock", "--dir", string(w.Dir), "--reason", "checked"}
}

func TestPanicEndsEveryReplicaAndOnlyUnlockThenFullBringsWritesBack(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	other, approved := w.Start("full"), w.Approved(Commit("main", "a", "a"))
	w.As(Agent).Fails("panic right", "panic")
	w.As(Admin).Fails("nothing to unlock", unlock(w)...)
	w.As(Admin).Do("panic", "--reason", "leaked token")
	for _, replica := range []*Replica{w.Replica, other} {
		if <-replica.Ended; !errors.Is(replica.Stop(), halt.ErrPanicked) {
			t.Errorf("a replica ended with %v", replica.Stop())
		}
	}

	w.Restart("full")
	w.As(Agent).Send(Read()).Is("OK")
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("WRITE_FLOOR", "after a panic")
	w.As(Admin).Fails("give a reason", "unlock", "--dir", string(w.Dir))
	w.As(Admin).Do(unlock(w)...)
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("WRITE_FLOOR")

	w.Restart("full")
	w.As(Agent).Resume(approved).Is("APPROVAL_VOID")
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
	for kind, reason := range map[string]string{"panic": "leaked token", "unlock": "checked"} {
		w.Contains(w.Records(&adminv1.AuditFilter{Kind: kind})[0].GetDetailJson(), reason)
	}
}

func TestNoOtherOrderOfStepsGivesAWritableGate(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	random := rand.New(rand.NewPCG(7, 7))
	locked, writable, steps := false, true, ""
	for range 60 {
		mode := []string{"full", "full", "", "observation"}[random.IntN(4)]
		switch step := random.IntN(4); step {
		case 0:
			w.As(Admin).Do("panic")
			<-w.Ended
			steps, locked = steps+" panic", true
			fallthrough
		case 1:
			w.Restart(mode)
			steps, writable = steps+" restart="+mode, mode == "full" && !locked
		default:
			w.As(Admin).CLI("", unlock(w)...)
			steps, locked = steps+" unlock", false
		}
		if got := w.As(Agent).Send(Dry(Commit("fix", "a", "a"))).Verdict(); got != map[bool]string{true: "OK", false: "WRITE_FLOOR"}[writable] {
			t.Fatalf("%s after%s", got, steps)
		}
	}
}

func TestGateThatCannotStoreAPanicRefusesEverythingAndKeepsTrying(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.FailWrites()
	w.As(Admin).Fails("keeps trying", "panic")
	w.As(Agent).Send(Read()).Is("STOPPED", "panic")
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("WRITE_FLOOR", "panic")
	w.SQL("DROP TRIGGER full_disk")
	<-w.Ended
	w.Restart("full")
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("WRITE_FLOOR", "after a panic")
}

func TestNoRPCClearsAPanic(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.As(Admin).Do("panic")
	<-w.Ended
	w.Restart("full")
	service := adminv1.File_interlock_admin_v1_admin_proto.Services().Get(0)
	for i := range service.Methods().Len() {
		method := service.Methods().Get(i)
		if method.Name() == "Panic" {
			continue
		}
		body := "{}"
		if method.Input().Fields().ByName(protoreflect.Name("reason")) != nil {
			body = `{"reason": "unlock"}`
		}
		if _, answer := w.As(Admin).Post("/"+string(service.FullName())+"/"+string(method.Name()), "application/json", []byte(body)); strings.Contains(string(answer), "unauthenticated") {
			t.Fatalf("%s: %s", method.Name(), answer)
		}
	}
	w.Restart("full")
	w.Contains(w.Status().GetFloor(), "after a panic")
}
