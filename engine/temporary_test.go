package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestTemporaryRelationsEndWithTheirSession(t *testing.T) {
	owner := newTester(t, "CREATE TEMP TABLE t AS SELECT 1 AS n; CREATE VIEW v AS SELECT n FROM t")
	owner.noticed("will be a temporary view")
	other := connect(t, owner.engine)
	other.fails("SELECT * FROM "+owner.temporary.schema+".t", sqlerr.FeatureNotSupported, "other sessions")
	other.fails("DROP SCHEMA "+owner.temporary.schema+" CASCADE", sqlerr.InsufficientPrivilege)
	const listed = "SELECT count() FROM system.tables WHERE is_temporary"
	other.want(listed, "0")
	owner.want(listed, "2")

	owner.Close()
	if cat := owner.engine.store.Catalog(); len(cat.Tables())+len(cat.Views()) != 0 || len(cat.Schemas()) != 1 {
		t.Errorf("left behind: %v, %v, %v", cat.Tables(), cat.Views(), cat.Schemas())
	}
}

func TestTemporarySchemaRollsBack(t *testing.T) {
	c := newTester(t, "BEGIN; CREATE TEMP TABLE t (n integer) ON COMMIT DELETE ROWS; ROLLBACK")
	c.fails("SELECT * FROM t", sqlerr.UndefinedTable)
	c.run("CREATE TEMP TABLE t AS SELECT 1")
	c.want("SELECT * FROM t", "1")
}
