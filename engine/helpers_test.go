package engine

import (
	"cmp"
	"context"
	"flag"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestMain(m *testing.M) {
	// The parallel tests mostly wait for a lease, a retry or memory. A -parallel flag is parsed later, and overrides this.
	flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0)))
	m.Run()
}

func openEngine(t testing.TB, options Options) *Engine {
	t.Helper()
	options.Dir, options.FS = "data", cmp.Or[vfs.FS](options.FS, vfs.NewMem())
	e, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func newEngine(t testing.TB) *Engine {
	e := openEngine(t, Options{})
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// tester is a session and its client. Rows are kept as text: "1,a|2,NULL".
type tester struct {
	testing.TB
	*Session
	fields  []column.Field
	rows    []string
	tag     string
	notices []string
	// input is for COPY FROM, and output from COPY TO.
	input  io.Reader
	output []string
}

func connect(t testing.TB, e *Engine) *tester {
	t.Helper()
	c := &tester{TB: t}
	var err error
	c.Session, err = e.NewSession(Administrator, "postgres", nil, func(_ string, n *sqlerr.Error) { c.notices = append(c.notices, n.Message) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func newTester(t testing.TB, setup string) *tester {
	t.Helper()
	c := connect(t, newEngine(t))
	c.run(setup)
	return c
}

func (c *tester) Columns(columns Columns) error {
	c.fields, c.rows = columns.Fields, nil
	return nil
}

func (c *tester) Rows(b *column.Batch) error {
	for row := range b.Len {
		values := make([]string, len(b.Cols))
		for i, v := range b.Cols {
			if values[i] = "NULL"; !v.IsNull(row) {
				values[i] = string(column.TextEncoder(c.fields[i].Type, c.TextOptions())(nil, v, row))
			}
		}
		c.rows = append(c.rows, strings.Join(values, ","))
	}
	return nil
}

func (c *tester) CopyIn(context.Context, bool, int) (io.Reader, error) { return c.input, nil }

func (c *tester) CopyOut(bool, int) (func([]byte) error, error) {
	c.output = nil
	return func(row []byte) error {
		c.output = append(c.output, string(row))
		return nil
	}, nil
}

// try runs text as a simple query.
func (c *tester) try(text string) error {
	c.rows, c.notices = nil, nil
	statements, err := c.Parse(text)
	for i := 0; i < len(statements) && err == nil; i++ {
		c.tag, err = c.Execute(c.Context(), statements[i], nil, c, i == len(statements)-1)
	}
	return err
}

func (c *tester) run(text string) string {
	c.Helper()
	if err := c.try(text); err != nil {
		e := sqlerr.From(err)
		c.Fatalf("%s: %s %s\n%s\n%s", text, e.Code, e.Message, e.Where, e.Stack)
	}
	return strings.Join(c.rows, "|")
}

func (c *tester) want(text, rows string) {
	c.Helper()
	if got := c.run(text); got != rows {
		c.Errorf("%s\n got: %s\nwant: %s", text, got, rows)
	}
}

// fails checks an error's code, and that its message or context holds the words.
func (c *tester) fails(text string, code sqlerr.Code, words ...string) {
	c.Helper()
	err := c.try(text)
	if err == nil {
		c.Errorf("%s: no error, want %s", text, code)
		return
	}
	e := sqlerr.From(err)
	said := e.Message + "\n" + e.Where
	for _, word := range words {
		if !strings.Contains(said, word) {
			c.Errorf("%s: want %q in: %s", text, word, said)
		}
	}
	if e.Code != code {
		c.Errorf("%s: got %s, want %s: %s\n%s", text, e.Code, code, said, e.Stack)
	}
}

func (c *tester) noticed(words string) {
	c.Helper()
	if !strings.Contains(strings.Join(c.notices, "\n"), words) {
		c.Errorf("want %q among the notices %q", words, c.notices)
	}
}

func (c *tester) prepare(text string) (*Statement, []*column.Type) {
	c.Helper()
	statements, err := c.Parse(text)
	if err != nil {
		c.Fatal(err)
	}
	params, _, err := c.Describe(c.Context(), statements[0], nil)
	if err != nil {
		c.Fatal(err)
	}
	return statements[0], params
}
