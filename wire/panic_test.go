package wire

import (
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	buggy := func(*column.Vector, []*column.Vector, int) error { panic("a bug") }
	fn.Register(fn.Function{Name: "buggy", Bind: func(_ *fn.Env, args []fn.Arg) (*fn.Call, error) {
		return &fn.Call{Args: []*column.Type{args[0].Type}, Result: column.TypeInt64, NewKernel: func() fn.Kernel { return buggy }}, nil
	}})
}

func TestPanicFailsOnlyItsStatement(t *testing.T) {
	s := startServer(t)
	c, other := s.raw(), s.raw()
	c.exchange("CREATE TABLE; CREATE TABLE; CREATE MATERIALIZED VIEW; CREATE TABLE; CREATE TABLE; Ready I", query(`
		CREATE TABLE t (n Int64); CREATE TABLE viewed (n Int64);
		CREATE MATERIALIZED VIEW v TO t AS SELECT buggy(n) AS n FROM viewed;
		CREATE TABLE defaulted (n Int64, m Int64 DEFAULT buggy(n));
		CREATE TABLE keyed (n Int64) ENGINE = MergeTree PARTITION BY buggy(n) ORDER BY n`))
	other.exchange("BEGIN; INSERT 0 1; Ready T", query("BEGIN; INSERT INTO t VALUES (7)"))

	const failed = "ERROR XX000; Ready I"
	const many = " FROM numbers(3000000)"
	c.exchange(failed, query("SELECT buggy(1)"))
	c.exchange("RowDescription; "+failed, query("SELECT sum(buggy(number))"+many))
	c.exchange(failed, query("INSERT INTO t SELECT buggy(number)"+many))
	c.exchange("ParseComplete; BindComplete; "+failed,
		&pgproto3.Parse{Query: "SELECT buggy(number)" + many}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, syncMessage)
	for _, table := range []string{"viewed", "defaulted", "keyed"} {
		c.exchange(failed, query("INSERT INTO "+table+" (n) VALUES (1)"))
		c.exchange(failed, query("INSERT INTO "+table+" (n) SELECT number"+many))
		c.exchange("CopyInResponse; "+failed, query("COPY "+table+" (n) FROM STDIN"), copyData("1\n"), &pgproto3.CopyDone{})
		c.exchange("RowDescription; SELECT 0; Ready I", query("SELECT * FROM "+table))
	}

	other.exchange("COMMIT; Ready I", query("COMMIT"))
	c.exchange(`INSERT 0 1; Ready I; RowDescription; ["15"]; SELECT 1; Ready I`, query("INSERT INTO t VALUES (8)"), query("SELECT sum(n) FROM t"))
}
