package postgres

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkAgainstPgx takes turns between pgx on a connection of its own, and the adapter over mutual TLS.
func BenchmarkAgainstPgx(b *testing.B) {
	a := start(b, `INSERT INTO orders (status, total) SELECT 'state-' || n % 7, n % 1000 FROM generate_series(7, 200000) n; ANALYZE`, "")
	a.query("SELECT") // waits for the parser
	for _, c := range [][2]string{
		{"one row", "SELECT * FROM orders WHERE id = $1"},
		{"one row, new SQL each time", "SELECT * FROM orders WHERE id = $1 AND id <> -N"},
		{"one row, one schema in scope", "SELECT * FROM orders WHERE id = $1"},
		{"join", "SELECT o.id, lower(u.name), o.total FROM orders o JOIN users u ON u.id = o.id % 2 + 1 WHERE o.id BETWEEN $1 AND $1 + 50 ORDER BY 1"},
		{"full page", "SELECT * FROM orders WHERE id >= $1 ORDER BY id LIMIT 1000"},
		{"aggregate", "SELECT status, sum(total) FROM orders WHERE id > $1 GROUP BY 1"},
	} {
		b.Run(c[0], func(b *testing.B) {
			if a.scope = []string{"*"}; strings.Contains(c[0], "scope") {
				a.scope = []string{"public"}
			}
			var direct, adapted time.Duration
			for i := 1; b.Loop(); i++ {
				sql, began := strings.Replace(c[1], "-N", fmt.Sprint(-i), 1), time.Now()
				rows, _ := a.conn.Query(b.Context(), sql, i)
				for rows.Next() {
					_, err := rows.Values()
					must(b, err)
				}
				must(b, rows.Err())
				between := time.Now()
				if response := a.query(sql, strconv.Itoa(i)); response.GetFailure() != nil || response.GetTruncated() {
					b.Fatal(response.GetFailure(), response.GetTruncated())
				}
				direct, adapted = direct+between.Sub(began), adapted+time.Since(between)
			}
			b.ReportMetric(direct.Seconds()*1000/float64(b.N), "pgx-ms")
			b.ReportMetric(adapted.Seconds()*1000/float64(b.N), "adapter-ms")
		})
	}
}
