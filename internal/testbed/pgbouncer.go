package testbed

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// PgBouncer puts a real PgBouncer in transaction mode before a database, and returns the URL through it.
func PgBouncer(t testing.TB, databaseURL string) string {
	t.Helper()
	program := Program(t, "pgbouncer")
	address, err := url.Parse(databaseURL)
	must(t, err)
	h, err := newHome("/bin/sh", "-c", `kill "$(cat pid)"`)
	must(t, err)
	t.Cleanup(func() { must(t, h.remove()) })
	password, _ := address.User.Password()
	port := FreePort(t)
	for name, text := range map[string]string{
		"users": fmt.Sprintf("%q %q\n", address.User.Username(), password),
		"pgbouncer.ini": fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n", address.Port(), port) +
			"unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\npidfile = pid\nlogfile = log\n",
	} {
		path := filepath.Join(h.dir, name)
		must(t, errors.Join(os.WriteFile(path, []byte(text), 0o600), handOver(path)))
	}
	must(t, h.command(program, "--daemon", "pgbouncer.ini").Run())
	address.Host = fmt.Sprint("127.0.0.1:", port)
	awaitPort(t, address.Host)
	return address.String()
}

func awaitPort(t testing.TB, address string) {
	t.Helper()
	for end := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			must(t, conn.Close())
			return
		}
		if time.Now().After(end) {
			t.Fatal(err)
		}
	}
}
