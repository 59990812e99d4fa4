package testbed

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func query(t *testing.T, databaseURL, sql string) (string, error) {
	return output(exec.Command(Program(t, "psql"), "--no-psqlrc", "--tuples-only", "--command", sql, databaseURL))
}

func TestEachDatabaseOnTheSharedServerStartsEmpty(t *testing.T) {
	t.Parallel()
	for range 2 {
		_, err := query(t, PostgresURL(t), "CREATE TABLE once (i int)")
		must(t, err)
	}
}

func TestAPrivateServerKeepsItsCommitsThroughStopAndCrash(t *testing.T) {
	t.Parallel()
	server := PrivatePostgres(t)
	database := server.URL(t)
	_, err := query(t, database, "CREATE TABLE kept AS SELECT 42")
	must(t, err)
	for _, end := range []func(testing.TB){server.Crash, server.Stop} {
		end(t)
		if _, err := query(t, database, "SELECT"); err == nil {
			t.Fatal("the server still answers")
		}
		server.Start(t)
		if got, err := query(t, database, "TABLE kept"); got != "42" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}

func TestAServerDoesNotOutliveAKilledTestBinary(t *testing.T) {
	t.Parallel()
	if os.Getenv("TESTBED_DIE") != "" {
		fmt.Println(PostgresURL(t), shared.server.home.dir)
		must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	Program(t, "initdb")
	doomed := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	doomed.Env = append(os.Environ(), "TESTBED_DIE=1")
	printed, _ := output(doomed)
	address, dir, _ := strings.Cut(printed, " ")
	database, err := url.Parse(address)
	if err != nil || database.Port() == "" {
		t.Fatalf("no server was started: %s", printed)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(dir); err != nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
	if connection, err := net.Dial("tcp", database.Host); err == nil {
		t.Error("the server still listens")
		must(t, connection.Close())
	}
}
