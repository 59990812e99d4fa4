package e2e

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

func newDatabase(t *testing.T) (variable string) {
	return "INTERLOCK_DATABASE_URL=" + testbed.PostgresURL(t)
}

func storeCommand(t *testing.T, install *harness.Install, variable string, args ...string) harness.Result {
	t.Helper()
	return harness.Run(t, harness.Command([]string{variable}, harness.Bin("interlock"), append(append([]string{"store"}, args...), "--dir", install.Dir)...))
}

func TestCopyMovesAnInstallToPostgresWithAllItsState(t *testing.T) {
	t.Parallel()
	install, database := harness.Init(t), newDatabase(t)
	gate := install.Up(harness.FullMode)
	waiting := gate.Agent.Call("demo", "git_commit", commitTo("fix")).GetActionId()
	gate.Approver.Run("approvals", "approve", waiting, "--yes").Want(0)
	storeCommand(t, install, database, "copy").Want(1, "stop the gate first")
	gate.Stop()
	storeCommand(t, install, database, "copy").Want(0, "The chain verifies")
	storeCommand(t, install, database, "copy").Want(1, "already holds a log")

	harness.Run(t, install.UpCommand(harness.FullMode)).Want(1, "INTERLOCK_DATABASE_URL is not set")
	gate = install.Up(harness.FullMode, database)
	gate.Agent.Run("actions", "resume", waiting).Want(0, "VERIFIED")
	gate.Admin.Run("audit", "list").Want(0, "approval", "store.copy", "receipt")
	gate.Admin.Run("audit", "verify").Want(0)
}

func TestForgettingTheDatabaseURLDoesNotEscapeAPanic(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Serve(harness.FullMode, newDatabase(t))
	gate.Admin.Run("panic").Want(0)
	gate.Wait()
	harness.Run(t, install.ServeCommand(harness.FullMode)).Want(1, "keeps its state in PostgreSQL")
}

func TestBackupUnderLoadRestoresIntoEitherEngine(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			install, database := harness.Init(t), "INTERLOCK_DATABASE_URL="
			if engine == "postgres" {
				database = newDatabase(t)
			}
			install.LetCommitsStand()
			install.LiftBudgets()
			gate := install.Up(harness.FullMode, database)
			first := gate.Agent.Call("demo", "git_commit", commitTo("first"), "--key", "k").GetActionId()
			running, finish := context.WithCancel(t.Context())
			var load sync.WaitGroup
			agent := gate.Agent.SDK()
			load.Go(func() {
				for i := 0; running.Err() == nil; i++ {
					answer, err := agent.Propose(t.Context(), &gatev1.ProposeRequest{Component: "demo", Tool: "git_commit", ArgsJson: commitTo(fmt.Sprint("b", i))})
					if answer.GetOutcome() != gatev1.Outcome_OUTCOME_VERIFIED {
						t.Errorf("during the backup: %v, %v", answer, err)
					}
				}
			})
			backup := install.Path("backup.db")
			storeCommand(t, install, database, "backup", backup).Want(0, "The chain verifies")
			storeCommand(t, install, database, "backup", backup).Want(1, "never replaces")
			finish()
			load.Wait()
			gate.Stop()

			restored := newDatabase(t)
			storeCommand(t, install, restored, "copy", "--from", backup).Want(0)
			gate = install.Up(harness.FullMode, restored)
			gate.Agent.Run("call", "demo", "git_commit", commitTo("first"), "--key", "k").Want(0, first)
			gate.Stop()

			harness.Must(t, os.Rename(backup, install.Path("interlock.db")))
			harness.Must(t, os.Remove(install.Path("interlock.db.moved")))
			install.Up().Admin.Run("audit", "list", "--kind", "store.backup").Want(0, "store.backup")
		})
	}
}
