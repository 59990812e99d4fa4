package postgres

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/interlock/interlock/adapters/kit"
)

// maxRowBytes bounds what one message from the server can make the adapter hold.
const maxRowBytes = 16 << 20

// parseEndpoint gives pgx every setting that it would otherwise take from PG*
// variables or from files in the home folder.
func parseEndpoint(config kit.Component, o options) (*pgxpool.Config, error) {
	at := config.Source.At("endpoint")
	endpoint, err := url.Parse(config.Endpoint)
	if err != nil || endpoint.Scheme != "postgres" && endpoint.Scheme != "postgresql" || endpoint.Hostname() == "" || len(endpoint.Path) < 2 || strings.Contains(endpoint.Host, ",") {
		return nil, at.Errorf("must be postgres://HOST:PORT/DATABASE, with one host")
	}
	given := endpoint.Query()
	for key := range given {
		if key != "sslmode" && key != "search_path" && key != "default_query_exec_mode" {
			return nil, at.Errorf("takes only sslmode, search_path and default_query_exec_mode, not %s", key)
		}
	}
	mode := "verify-full"
	if address, _ := netip.ParseAddr(endpoint.Hostname()); config.CAFile == "" && (address.IsLoopback() || endpoint.Hostname() == "localhost") {
		mode = "prefer"
	}
	query := url.Values{
		"sslmode": {cmp.Or(given.Get("sslmode"), mode)}, "sslrootcert": {config.CAFile}, "sslcert": {""}, "sslkey": {""}, "sslpassword": {""}, "sslsni": {"1"},
		"sslnegotiation": {"postgres"}, "port": {cmp.Or(endpoint.Port(), "5432")}, "passfile": {os.DevNull}, "target_session_attrs": {"any"}, "connect_timeout": {"5"},
		"default_query_exec_mode": {cmp.Or(given.Get("default_query_exec_mode"), "cache_statement")},
	}
	if os.Getenv("PGSERVICE") != "" { // the one that no setting overrides
		return nil, at.Errorf("the adapter takes no settings from its environment; unset PGSERVICE")
	}
	endpoint.RawQuery = query.Encode()
	pool, err := pgxpool.ParseConfig(endpoint.String())
	if err != nil {
		return nil, at.Errorf("%w", err)
	}
	pool.MaxConns, pool.MaxConnIdleTime = o.Connections, time.Minute
	conn := pool.ConnConfig
	conn.User, conn.Password, conn.MaxProtocolMessageBodyLen = "", "", maxRowBytes
	conn.RuntimeParams = map[string]string{"application_name": "interlock", "client_encoding": "UTF8"}
	if path := given.Get("search_path"); path != "" {
		conn.RuntimeParams["search_path"] = path
	}
	conn.AfterConnect = func(ctx context.Context, c *pgconn.PgConn) error { return giveMemory(ctx, c, o) }
	// By default the server would go on with a statement whose caller has left.
	conn.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: 2 * time.Second}
	}
	return pool, nil
}
