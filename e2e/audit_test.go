package e2e

import (
	"database/sql"
	"fmt"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

func TestAuditVerifyNamesThePlaceOfTampering(t *testing.T) {
	t.Parallel()
	// In each statement, %[1]d is the record that verify must name.
	for name, c := range map[string]struct {
		fromEnd    int64
		statements string
	}{
		"edited":          {2, "UPDATE audit_log SET principal = 'agent:other' WHERE seq = %[1]d"},
		"evidence edited": {2, "DROP TRIGGER evidence_no_update; UPDATE evidence SET body = '{}' WHERE seq = %[1]d"},
		"removed":         {2, "DELETE FROM audit_log WHERE seq = %[1]d"},
		"last removed":    {0, "DELETE FROM audit_log WHERE seq = %[1]d"},
		"reordered": {2, `UPDATE audit_log SET seq = -seq WHERE seq IN (%[1]d, %[1]d + 1);
			UPDATE audit_log SET seq = 2 * %[1]d + 1 + seq WHERE seq < 0`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			install := harness.Init(t)
			gate := install.Up()
			for range 3 {
				gate.Agent.Run("call", "demo", "git_read_file", readme).Want(0)
			}
			gate.Admin.Run("audit", "verify").Want(0, "whole")
			gate.Stop().Want(0)
			head := &adminv1.Head{}
			harness.Interlock(t, "audit", "verify", "--dir", install.Dir, "-o", "json").Want(0).Decode(head)

			// Whoever can write the file can drop the triggers; the chain is what shows it.
			place := head.GetSeq() - c.fromEnd
			store, err := sql.Open("sqlite", install.Path("interlock.db"))
			harness.Must(t, err)
			_, err = store.Exec("DROP TRIGGER audit_log_no_update; DROP TRIGGER audit_log_no_delete;" + fmt.Sprintf(c.statements, place))
			harness.Must(t, err)
			harness.Must(t, store.Close())

			complaint := fmt.Sprintf("broken at record %d:", place)
			harness.Interlock(t, "audit", "verify", "--dir", install.Dir).Want(1, complaint)
			install.Serve().Admin.Run("audit", "verify").Want(1, complaint)
		})
	}
}
