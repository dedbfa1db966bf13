package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestConnectingToASchema(t *testing.T) {
	c := newTester(t, `CREATE DATABASE shop; CREATE TABLE shop.t AS SELECT 1; CREATE TABLE t AS SELECT 2; CREATE TABLE u AS SELECT 3`)
	if _, err := c.engine.NewSession(Administrator, "missing", nil, nil); err == nil || sqlerr.From(err).Code != sqlerr.InvalidCatalogName {
		t.Errorf("got %v", err)
	}
	session, err := c.engine.NewSession(Administrator, "shop", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	shop := &tester{TB: t, Session: session}
	shop.want("RESET ALL; SELECT * FROM t, u", "1,3")
	shop.want("USE default; SELECT * FROM t", "2")
}
