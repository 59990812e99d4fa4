package postgres

import (
	"strings"
	"time"

	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/settings"
)

// options are a component's settings; docs/postgres.md describes them.
type options struct {
	MaskedColumns  glob.Set      `yaml:"masked_columns"`
	AllowFunctions glob.Set      `yaml:"allow_functions"`
	StatementTime  time.Duration `yaml:"statement_time"`
	LockTime       time.Duration `yaml:"lock_time"`
	Connections    int32         `yaml:"connections"`
}

func loadOptions(source settings.Value) (options, error) {
	o := options{StatementTime: 20 * time.Second, LockTime: 2 * time.Second, Connections: 8}
	if err := source.Decode(&o); err != nil {
		return o, err
	}
	for i, pattern := range o.MaskedColumns {
		if o.MaskedColumns[i] = strings.ToLower(pattern); strings.Count(pattern, ".") < 2 || strings.Contains(pattern, `"`) {
			return o, source.At("masked_columns", i).Errorf("must be SCHEMA.TABLE.COLUMN without quotes, such as public.users.ssn or *.*.password")
		}
	}
	for i, pattern := range o.AllowFunctions {
		if strings.Count(pattern, ".") != 1 || strings.ContainsAny(pattern, `"(`) {
			return o, source.At("allow_functions", i).Errorf("must be SCHEMA.FUNCTION without quotes or arguments, such as public.order_total")
		}
	}
	switch {
	case o.StatementTime < time.Millisecond || o.StatementTime > 24*time.Hour:
		return o, source.At("statement_time").Errorf("must be from 1ms to 24h")
	case o.LockTime < time.Millisecond || o.LockTime > 24*time.Hour:
		return o, source.At("lock_time").Errorf("must be from 1ms to 24h")
	case o.Connections < 1:
		return o, source.At("connections").Errorf("must be at least 1")
	}
	return o, nil
}
