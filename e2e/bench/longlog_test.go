package bench

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/interlock/interlock/e2e/harness"
)

// lengthenLog appends records of reads to an idle gate's log, chained as
// docs/audit.md specifies. The gate itself would take a quarter of an hour.
func (s *site) lengthenLog(database string, count int) {
	ctx := s.t.Context()
	conn, err := pgx.Connect(ctx, database)
	harness.Must(s.t, err)
	defer conn.Close(ctx) //nolint:errcheck // all is committed
	var seq int64
	var head string
	harness.Must(s.t, conn.QueryRow(ctx, "SELECT seq, hash FROM head").Scan(&seq, &head))
	hash := func(input []byte) string {
		sum := sha256.Sum256(input)
		return hex.EncodeToString(sum[:])
	}
	const batch = 100_000
	for ; count > 0; count -= batch {
		var log, evidence [][]any
		for range min(count, batch) {
			seq++
			micros, salt, body := time.Now().UnixMicro(), head[:26], fmt.Sprintf(`{"args":{"path":"services/api/%d.yaml","ref":"work-1"}}`, seq)
			row := []any{seq, micros}
			content := binary.BigEndian.AppendUint64(nil, uint64(micros))
			for _, field := range []string{
				"read", agentName(0), "", componentName(0), "git_read_file", "ALLOWED", "", "", head[:32], head[:16], `{"token":"0123456789ab"}`, hash([]byte(salt + body)),
			} {
				row, content = append(row, field), append(binary.BigEndian.AppendUint64(content, uint64(len(field))), field...)
			}
			head = hash(fmt.Append(nil, head, hash(content), seq))
			log, evidence = append(log, append(row, head)), append(evidence, []any{seq, salt, body})
		}
		_, err := conn.CopyFrom(ctx, pgx.Identifier{"audit_log"}, []string{
			"seq", "time", "kind", "principal", "originator", "component", "tool", "outcome", "code", "action_id", "trace_id", "policy_revision", "detail", "evidence_hash", "hash",
		}, pgx.CopyFromRows(log))
		harness.Must(s.t, err)
		_, err = conn.CopyFrom(ctx, pgx.Identifier{"evidence"}, []string{"seq", "salt", "body"}, pgx.CopyFromRows(evidence))
		harness.Must(s.t, err)
	}
	_, err = conn.Exec(ctx, "UPDATE head SET seq = $1, hash = $2", seq, head)
	harness.Must(s.t, err)
	// A log that grew over months would have had these long ago.
	for _, upkeep := range []string{"VACUUM ANALYZE", "CHECKPOINT"} {
		_, err = conn.Exec(ctx, upkeep)
		harness.Must(s.t, err)
	}
}
