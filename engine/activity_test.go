package engine

import (
	"fmt"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestConnectionLimit(t *testing.T) {
	e := openEngine(t, Options{MaxConnections: 2})
	t.Cleanup(func() { e.Close() })
	first, second := connect(t, e), connect(t, e)
	if _, err := e.NewSession(Administrator, "postgres", nil, nil); err == nil || sqlerr.From(err).Code != sqlerr.TooManyConnections {
		t.Errorf("a third session: %v", err)
	}
	first.Close()
	connect(t, e)
	second.want("SHOW max_connections", "2")
}

func TestActivityShowsOtherSessions(t *testing.T) {
	c := newTester(t, "SET application_name = 'etl'; BEGIN")
	watcher := connect(t, c.engine)
	watcher.want("SELECT pid, application_name, state FROM pg_stat_activity WHERE pid <> pg_backend_pid()", fmt.Sprint(c.ID(), ",etl,idle in transaction"))
}
