package postgres

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
)

func TestMistakenSettingIsNamed(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, "")
	for _, c := range [][3]string{
		{"options: {}", "options: {masked_columns: [users.ssn]}", "SCHEMA.TABLE.COLUMN"},
		{"options: {}", "options: {masked_columns: [public.users.snn]}", "matches no column"},
		{"options: {}", "options: {allow_functions: [f]}", "SCHEMA.FUNCTION"},
		{"options: {}", "options: {lock_time: 0s}", "lock_time"},
		{"postgres://", "mysql://", "must be postgres://"},
		{"sslmode=disable", "passfile=x", "not passfile"},
		{"sslmode=disable", "sslmode=verify-full", "no answer"},
		{"options: {}", "options: {masked_columns: [public.users.ssn]}", "PostgreSQL 1"},
	} {
		file := d.file("")
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, os.WriteFile(file, []byte(strings.Replace(string(text), c[0], c[1], 1)), 0o600))
		config, err := adapterconfig.Load(file)
		must(t, err)
		var found string
		service, err := kit.Open(Adapter(), config, floor.Floor{})
		if err == nil {
			found, err = service.Check(t.Context(), "shop")
			must(t, service.Close())
		}
		wantText(t, c[1], fmt.Sprint(found, err), c[2])
	}
}

func TestEnvironmentGivesNoSettingAndNoPassword(t *testing.T) {
	d := newDatabase(t, "")
	file, password := d.file(""), d.conn.Config().Password
	for name, value := range map[string]string{"PGPASSWORD": password, "PGOPTIONS": "-c search_path=hr", "PGDATABASE": "postgres", "PGSSLMODE": "require", "PGPORT": "x"} {
		t.Setenv(name, value)
	}
	a := agent{d, adaptertest.Start(t, Adapter(), file, adaptertest.FloorUp), []string{"*"}}
	wantText(t, "a read", a.query("SELECT name FROM users").GetResultJson(), "ann")
	must(t, os.WriteFile(strings.Replace(file, "shop.yaml", "credential", 1), []byte("postgres:"), 0o600))
	wantText(t, "no password", a.query("SELECT 1").GetFailure().String(), "CREDENTIAL_UNAVAILABLE")
}
