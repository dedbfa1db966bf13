package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestMatch(t *testing.T) {
	names := []string{"Id", "ID", "name"}
	for name, want := range map[string]int{"ID": 1, "id": -1, "NAME": 2, "other": -1} {
		if got := Match(names, name); got != want {
			t.Errorf("Match(%q) = %d, want %d", name, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	s := new(Snapshot).Apply(sample())
	for _, schema := range []string{"", "public", "default"} {
		if id, err := s.Resolve(schema, "target"); id != 2 {
			t.Errorf("%s.target is %d, %v", schema, id, err)
		}
	}
	if _, err := s.Resolve("other", "source"); err == nil {
		t.Error("a table was found in another schema")
	}
	_, err := s.Resolve("", "sorce")
	if e := sqlerr.From(err); e.Code != sqlerr.UndefinedTable || !strings.Contains(e.Hint, "source") {
		t.Errorf("got %+v", e)
	}
}

func TestPositions(t *testing.T) {
	s := new(Snapshot).Apply(sample())
	if table, view := s.Positions(2), s.Positions(3); !slices.Equal(table, []int{0, 1}) || !slices.Equal(view, []int{1, 0}) {
		t.Errorf("the table shows %v and the view %v", table, view)
	}
	if position, err := s.Table(1).Position("b"); position != 1 {
		t.Errorf("b is at %d, %v", position, err)
	}
	if _, err := s.Table(1).Position("c"); sqlerr.From(err).Code != sqlerr.UndefinedColumn {
		t.Errorf("got %v", err)
	}
}
