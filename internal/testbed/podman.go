package testbed

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const (
	// PodmanImage holds a static busybox, and nothing else.
	PodmanImage = "localhost/busybox"
	// podmanUser stands in for root, and needs a range in /etc/subuid.
	podmanUser = "interlock-test"
	// podmanMark is set in a process that has a Podman of its own.
	podmanMark = "INTERLOCK_TESTBED_PODMAN"
)

// crun refuses a machine that has both versions of cgroups.
const podmanSetup = `set -e
mkdir -p run home/.config/containers image/bin
chmod 700 run
printf '[engine]\nruntime="runc"\ncgroup_manager="cgroupfs"\nevents_logger="none"\n' >home/.config/containers/containers.conf
printf '[storage]\ndriver="overlay"\n' >home/.config/containers/storage.conf
cp "$(command -v busybox)" image/bin/busybox
for name in $(busybox --list); do [ "$name" = busybox ] || busybox ln -s busybox "image/bin/$name"; done
tar -C image -c . | podman import --quiet - ` + PodmanImage

// Migrating ends the process that holds the user namespace open.
const podmanTeardown = `podman rm --all --force --time=0; podman rmi --all --force; podman system migrate`

// Rootless is a rootless Podman with storage of its own, that has [PodmanImage].
type Rootless struct {
	dir   string
	owner *syscall.Credential // nil unless the tests run as root
}

// Podman returns one that lasts as long as the test.
func Podman(t testing.TB) *Rootless {
	t.Helper()
	r, err := findPodman()
	if err != nil {
		leaveOut(t, "podman", err)
	}
	t.Cleanup(func() {
		if err := r.remove(); err != nil {
			t.Error(err)
		}
	})
	if err := r.start(); err != nil {
		t.Fatal(err)
	}
	return r
}

// MainWithPodman is the TestMain of tests that call Podman themselves. It runs
// them again as the owner of a [Rootless]. Each starts with [NeedPodman].
func MainWithPodman(m *testing.M) {
	r, err := findPodman()
	if os.Getenv(podmanMark) != "" || err != nil {
		m.Run()
		return
	}
	if err = r.start(); err == nil {
		err = r.runSelf()
	}
	if err := errors.Join(err, r.remove()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// NeedPodman leaves the test out if [MainWithPodman] found none.
func NeedPodman(t testing.TB) {
	t.Helper()
	if os.Getenv(podmanMark) == "" {
		_, err := findPodman()
		leaveOut(t, "podman", err)
	}
}

func findPodman() (*Rootless, error) {
	const advice = "install podman, runc, uidmap, catatonit and busybox-static"
	for _, name := range []string{"podman", "runc", "newuidmap", "busybox"} {
		path, err := exec.LookPath(name)
		if err != nil || name == "busybox" && !isStatic(path) {
			return nil, errors.New(advice)
		}
	}
	if os.Geteuid() != 0 {
		return &Rootless{}, nil
	}
	account, err := user.Lookup(podmanUser)
	if err != nil {
		return nil, errors.New("run the tests as an ordinary user, or `useradd " + podmanUser + "`")
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &Rootless{owner: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

func isStatic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	return file.Section(".interp") == nil
}

func (r *Rootless) start() (err error) {
	// Podman takes at most 50 characters for the path of its runtime folder.
	if r.dir, err = os.MkdirTemp("/tmp", "interlock-box-"); err != nil {
		return err
	}
	if err := r.Give(r.dir); err != nil {
		return err
	}
	_, err = output(r.Adopt(exec.Command("/bin/sh", "-c", podmanSetup)))
	return err
}

// runSelf runs a copy, since only root may enter the folder that root's `go test` builds in.
func (r *Rootless) runSelf() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	duplicate := filepath.Join(r.dir, filepath.Base(self))
	if _, err := output(exec.Command("install", "-m", "755", self, duplicate)); err != nil { //nolint:gosec // this test binary
		return err
	}
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile") })
	command := r.Adopt(exec.Command(duplicate, args...)) //nolint:gosec // this test binary
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

// Adopt makes a command run as this Podman's owner, with its settings.
func (r *Rootless) Adopt(command *exec.Cmd) *exec.Cmd {
	command.Env = append(command.Env, "PATH="+os.Getenv("PATH"), "HOME="+r.dir+"/home", "XDG_RUNTIME_DIR="+r.dir+"/run", podmanMark+"=1")
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.Dir, command.SysProcAttr.Credential = r.dir, r.owner
	return command
}

// Give hands a temporary folder, with all in it, to this Podman's owner.
func (r *Rootless) Give(dir string) error {
	if r.owner == nil {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(r.owner.Uid), int(r.owner.Gid)) //nolint:gosec // the test's own folder
	})
}

func (r *Rootless) remove() error {
	if r.dir == "" {
		return nil
	}
	_, err := output(r.Adopt(exec.Command("/bin/sh", "-c", podmanTeardown)))
	return errors.Join(err, os.RemoveAll(r.dir))
}
