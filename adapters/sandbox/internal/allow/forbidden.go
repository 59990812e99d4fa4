package allow

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// forbidden is a place that no grant may be, or hold.
type forbidden struct {
	path, what string
	// whole forbids all that is inside it too.
	whole bool
}

func forbiddenPlaces(private []string) []forbidden {
	places := []forbidden{{"/", "the root folder", false}}
	for _, home := range homes() {
		places = append(places, forbidden{home, "a home folder", false})
		// No list of the programs that keep credentials there would be complete.
		entries, _ := os.ReadDir(home) // what can't be listed is another user's
		for _, entry := range entries {
			if name := entry.Name(); name[0] == '.' {
				places = append(places, forbidden{filepath.Join(home, name), "a place for credentials", name != ".cache"})
			}
		}
	}
	for _, path := range private {
		places = append(places, forbidden{path, "Interlock's own", true})
	}
	for _, path := range []string{"/run", "/var/run", "/var/lib/containers", "/var/lib/docker", os.Getenv("XDG_RUNTIME_DIR")} {
		places = append(places, forbidden{path, "a place for container sockets and storage", true})
	}
	for _, path := range []string{"/proc", "/sys", "/dev"} {
		places = append(places, forbidden{path, "the kernel's", true})
	}
	for i, place := range places {
		if resolved, err := filepath.EvalSymlinks(place.path); err == nil && place.path != "" {
			places[i].path = resolved
		}
	}
	return places
}

func homes() []string {
	found, _ := filepath.Glob("/home/*") // the pattern is valid
	if account, err := user.Current(); err == nil {
		found = append(found, account.HomeDir)
	}
	return append(found, "/root", os.Getenv("HOME"))
}

// checkGrantable takes the entry's path with its links resolved.
func checkGrantable(e Entry, resolved string, places []forbidden) error {
	for _, place := range places {
		switch {
		case place.path == "":
		case resolved == place.path, place.whole && within(resolved, place.path):
			return e.errorf("can't be granted: %s is %s", place.path, place.what)
		case within(place.path, resolved):
			return e.errorf("can't be granted: it holds %s, which is %s", place.path, place.what)
		}
	}
	info, err := os.Stat(resolved)
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return e.errorf("can't be granted: it is a socket, a pipe or a device")
	}
	return err
}

// within holds for dir itself too.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// passesThrough reports whether following path looks up any name inside dir,
// which whoever writes there could point elsewhere. The path must exist, so
// that its links are known to end.
func passesThrough(path, dir string) bool {
	at := "/"
	for names := strings.Split(path, "/"); len(names) > 0; {
		next := filepath.Join(at, names[0])
		if next != dir && within(next, dir) {
			return true
		}
		names = names[1:]
		link, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if names = append(strings.Split(link, "/"), names...); filepath.IsAbs(link) {
			at = "/"
		}
	}
	return false
}
