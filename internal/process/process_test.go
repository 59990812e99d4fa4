package process_test

import (
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/interlock/interlock/internal/process"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestListenTakesOverAnInheritedSocket(t *testing.T) {
	parent, err := process.Listen(t.Context(), "127.0.0.1:0")
	must(t, err)
	file, err := parent.(*net.TCPListener).File()
	must(t, err)
	descriptor, err := syscall.Dup(int(file.Fd()))
	must(t, err)
	must(t, file.Close())
	must(t, parent.Close())

	child, err := process.Listen(t.Context(), "fd:"+strconv.Itoa(descriptor))
	must(t, err)
	if child.Addr().String() != parent.Addr().String() {
		t.Errorf("got %v, want %v", child.Addr(), parent.Addr())
	}
	must(t, child.Close())
}

func TestListenNamesAnAddressThatIsNoDescriptor(t *testing.T) {
	for _, address := range []string{"fd:", "fd:-1", "fd:three"} {
		if _, err := process.Listen(t.Context(), address); err == nil || !strings.Contains(err.Error(), address) {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestSIGTERMEndsTheContextInsteadOfTheProcess(t *testing.T) {
	ctx, stop := process.Start(t.Context())
	defer stop()
	if ctx.Err() != nil {
		t.Fatal("the context ended before any signal")
	}
	must(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	<-ctx.Done()
}
