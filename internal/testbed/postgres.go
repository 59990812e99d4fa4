package testbed

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Postgres is a real PostgreSQL server on loopback. It never outlives the test binary.
type Postgres struct {
	home     *home
	programs string
	password string
	port     int
	fsync    bool
}

var shared struct {
	sync.Mutex
	server *Postgres
}

// PostgresURL returns the superuser's URL for a new, empty database, on a
// server that all tests in this binary share.
func PostgresURL(t testing.TB) string {
	t.Helper()
	return sharedPostgres(t).URL(t)
}

func sharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = startPostgres(t, false)
	}
	return shared.server
}

// PrivatePostgres starts a server for one test, which may stop or crash it.
func PrivatePostgres(t testing.TB) *Postgres {
	t.Helper()
	return privatePostgres(t, false)
}

// DurablePostgres is [PrivatePostgres] with commits that reach the disk, for measuring.
func DurablePostgres(t testing.TB) *Postgres {
	t.Helper()
	p := privatePostgres(t, true)
	// A server that has run for a while reuses the files of its log. A new one stalls to make each.
	must(t, p.run("psql", "--set=ON_ERROR_STOP=1", "--command=ALTER SYSTEM SET min_wal_size = '1GB'", "--command=SELECT pg_reload_conf()",
		"--command=SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal() FROM generate_series(1, 32)", "--command=CHECKPOINT", p.urlOf("postgres")))
	return p
}

func privatePostgres(t testing.TB, fsync bool) *Postgres {
	t.Helper()
	p := startPostgres(t, fsync)
	t.Cleanup(func() { must(t, p.home.remove()) })
	return p
}

func startPostgres(t testing.TB, fsync bool) *Postgres {
	t.Helper()
	// The other programs are taken from beside initdb, so that all are of one version.
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb"))
	must(t, err)
	p := &Postgres{programs: filepath.Dir(initdb), password: rand.Text(), fsync: fsync}
	p.home, err = newHome(filepath.Join(p.programs, "pg_ctl"), "stop", "--pgdata=data", "--mode=immediate")
	must(t, err)
	passwordFile := filepath.Join(p.home.dir, "password")
	must(t, errors.Join(os.WriteFile(passwordFile, []byte(p.password), 0o600), handOver(passwordFile)))
	must(t, p.run("initdb", "--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"))
	p.port = FreePort(t)
	p.Start(t)
	return p
}

// URL returns the superuser's URL for a new, empty database.
func (p *Postgres) URL(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	must(t, p.run("createdb", "--maintenance-db="+p.urlOf("postgres"), name))
	return p.urlOf(name)
}

func (p *Postgres) urlOf(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", p.password, p.port, database)
}

// Start returns once the server takes connections, on the same port as before.
func (p *Postgres) Start(t testing.TB) {
	t.Helper()
	// Commits survive Crash without fsync, because the machine stays up.
	options := fmt.Sprintf("-h 127.0.0.1 -p %d -k '' -c fsync=%t -c max_connections=300", p.port, p.fsync)
	if err := p.run("pg_ctl", "start", "--pgdata=data", "--log=log", "--options="+options); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.home.dir, "log"))
		t.Fatalf("%v\n%s", err, log)
	}
}

// Stop ends every connection and shuts down in good order.
func (p *Postgres) Stop(t testing.TB) {
	t.Helper()
	must(t, p.run("pg_ctl", "stop", "--pgdata=data", "--mode=fast"))
}

// Crash ends the server with no checkpoint, so that Start has to recover.
func (p *Postgres) Crash(t testing.TB) {
	t.Helper()
	must(t, p.run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate"))
}

func (p *Postgres) run(program string, args ...string) error {
	_, err := output(p.home.command(filepath.Join(p.programs, program), args...))
	return err
}

// FreePort returns a loopback port for a server that can't pick its own.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
