package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func (c *tester) bind(name, text string) *Portal {
	c.Helper()
	st, _ := c.prepare(text)
	p, err := c.Bind(name, st, nil)
	if err != nil {
		c.Fatal(err)
	}
	return p
}

func (c *tester) wantRun(p *Portal, limit int64, want string) {
	c.Helper()
	tag, err := c.Run(c.Context(), p, limit, c, false)
	if got := strings.Join(c.rows, "|") + ";" + tag; err != nil || got != want {
		c.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestPortalsAndCursorsShareNames(t *testing.T) {
	c := newTester(t, "BEGIN; DECLARE declared CURSOR FOR SELECT number FROM numbers(3)")
	bound := c.bind("bound", "SELECT number FROM numbers(4)")
	c.want("FETCH 2 bound", "0|1")
	c.wantRun(bound, 5, "2|3;SELECT 2")
	declared, err := c.Portal("declared")
	if err != nil {
		t.Fatal(err)
	}
	c.wantRun(declared, 1, "0;")
	c.wantRun(c.bind("", "FETCH ALL declared"), 1, "1;")
	c.fails("DECLARE bound CURSOR FOR SELECT 1", sqlerr.DuplicateCursor)
}

func TestPortalCannotFetchFromItself(t *testing.T) {
	c := newTester(t, "BEGIN; DECLARE p CURSOR FOR SELECT 1")
	st, _ := c.prepare("FETCH p")
	c.run("CLOSE p")
	p, err := c.Bind("p", st, nil)
	if err == nil {
		_, err = c.Run(t.Context(), p, 0, c, false)
	}
	if err == nil || sqlerr.From(err).Code != sqlerr.ObjectNotInPrerequisiteState {
		t.Errorf("got %v", err)
	}
}

func TestWriteRunsWholeUnderARowLimit(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n integer); BEGIN")
	p := c.bind("p", "INSERT INTO t VALUES (1), (2), (3) RETURNING n")
	c.wantRun(p, 2, "1|2;")
	c.want("SELECT count(*) FROM t", "3")
	c.wantRun(p, 2, "3;INSERT 0 1")
}

func TestCursorStreams(t *testing.T) {
	const endless = " FOR SELECT number FROM numbers(1000000000000000)"
	c := newTester(t, "DECLARE held NO SCROLL CURSOR WITH HOLD"+endless+"; DECLARE plain CURSOR WITH HOLD"+endless)
	c.want("MOVE 5000000 held; FETCH held", "5000000")
	c.want("MOVE 5000000 plain; FETCH RELATIVE -50000 plain", "4949999")
	c.fails("FETCH FIRST plain", sqlerr.ObjectNotInPrerequisiteState, "only scan forward")
}

func TestScrollingFollowsAModel(t *testing.T) {
	const rows = 20000
	c := newTester(t, fmt.Sprintf("BEGIN; DECLARE c SCROLL CURSOR FOR SELECT number + 1 FROM numbers(%d)", rows))
	random, position := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		n := random.IntN(2*rows+10) - rows - 5
		var text string
		var want []string
		visit := func(row int) {
			if position = min(max(row, 0), rows+1); row >= 1 && row <= rows {
				want = append(want, fmt.Sprint(row))
			}
		}
		switch random.IntN(3) {
		case 0:
			if text = fmt.Sprint("FETCH ABSOLUTE ", n, " c"); n < 0 {
				n += rows + 1
			}
			visit(n)
		case 1:
			text = fmt.Sprint("FETCH RELATIVE ", n, " c")
			visit(position + n)
		default:
			n = n/50 | 1
			text = fmt.Sprint("FETCH ", n, " c")
			for range max(n, -n) {
				visit(position + n/max(n, -n))
			}
		}
		c.want(text, strings.Join(want, "|"))
	}
}

// Drivers fetch a single value with a limit of one row. The statement must still be whole, or it could not be retried.
func TestLimitedWriteCommitsBeforeItsRows(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n integer); INSERT INTO t VALUES (1), (1)")
	p := c.bind("", "UPDATE t SET n = n + 1 RETURNING n")
	c.rows = nil
	if tag, err := c.Run(t.Context(), p, 1, c, true); tag != "" || err != nil || fmt.Sprint(c.rows) != "[2]" {
		t.Fatalf("got %q, %v and rows %v", tag, err, c.rows)
	}
	connect(t, c.engine).want("SELECT sum(n) FROM t", "4")
}
