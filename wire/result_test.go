package wire

import (
	"fmt"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestRowEncoder(t *testing.T) {
	words := new(column.Vector)
	copy(words.MakeDict(column.TypeString, 3, &column.StringList{Entries: []string{"ok", "\xff"}}), []uint32{0, 1, 1})
	words.MakeNulls()[1] = true
	numbers := new(column.Vector)
	copy(numbers.MakePacked(column.TypeInt16, 3, 10, 2, 2), []uint32{0, 1, 2})
	vectors := []*column.Vector{words.Flatten(new(column.Vector)), numbers}
	e := newRowEncoder([]column.Field{{Name: "word", Type: words.Type}, {Name: "n", Type: numbers.Type}}, formats{0, 1}, column.TextOptions{})

	var buf []byte
	if allocs := testing.AllocsPerRun(5, func() {
		buf, _ = e.appendRow(buf[:0], vectors, 0)
		buf, _ = e.appendRow(buf, vectors, 1)
	}); allocs > 0 {
		t.Errorf("two rows allocate %v times", allocs)
	}
	buf, err := e.appendRow(buf, vectors, 2)
	if err == nil || sqlerr.From(err).Code != sqlerr.CharacterNotInRepertoire {
		t.Errorf("bytes that are not UTF-8: %v", err)
	}
	const want = "D\x00\x00\x00\x12\x00\x02" + "\x00\x00\x00\x02ok" + "\x00\x00\x00\x02\x00\x0a" +
		"D\x00\x00\x00\x10\x00\x02" + "\xff\xff\xff\xff" + "\x00\x00\x00\x02\x00\x0c"
	if string(buf) != want {
		t.Errorf("got %q, want %q", buf, want)
	}
}

func TestRowDescriptionNamesTheSourceColumn(t *testing.T) {
	c := startServer(t).connect("")
	check(t, c.Exec(t.Context(), "CREATE TABLE t (a int, b int)").Close())
	described, err := c.Prepare(t.Context(), "", "SELECT b, 't'::regclass::oid FROM t RIGHT JOIN (SELECT 1) one ON true", nil)
	check(t, err)
	result := c.ExecPrepared(t.Context(), "", nil, nil, nil).Read()
	check(t, result.Err)
	stored, computed := described.Fields[0], described.Fields[1]
	if fmt.Sprint(stored.TableOID) != string(result.Rows[0][1]) || stored.TableAttributeNumber != 2 || computed.TableOID != 0 {
		t.Errorf("got %+v for the table %s", described.Fields, result.Rows[0][1])
	}
}
