package engine

import (
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

func FuzzSearchPath(f *testing.F) {
	for _, seed := range []string{`"$user", public`, `A,"b""c" , ""`, `"open`, `a b`, `a,`, ``} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		var first, second settings
		if _, err := searchPath(&first, value); err != nil || !utf8.ValidString(value) { // the wire lets in only UTF-8
			return
		}
		if _, err := searchPath(&second, quotePath(first.searchPath)); err != nil || !slices.Equal(first.searchPath, second.searchPath) {
			t.Errorf("%q is %q, then %q, %v", value, first.searchPath, second.searchPath, err)
		}
	})
}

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
