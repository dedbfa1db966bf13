//go:build linux

package main

import "testing"

func TestWorkloadsAreWhole(t *testing.T) {
	all, err := readWorkloads(nil, 0.5)
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range all {
		for _, table := range w.tables {
			if table.create == "" || table.generate == "" || table.rows == 0 || len(w.queries) == 0 {
				t.Errorf("%s: %+v with %d queries", w.name, table, len(w.queries))
			}
		}
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		title, want, got string
		agree            bool
	}{
		{"q", "1.5", "1.50", true},
		{"q", "0.30000000000000004", "0.3", true},
		{"q", "9007199254740993", "9007199254740992", false},
		{"q", "100", "104", false},
		{"q ~", "100", "104", true},
		{"q ~", "100", "106", false},
		{"q ?", "a", "b", true},
		{"q", null, "", false},
	} {
		if fault := compare(c.title, [][]string{{c.want}}, [][]string{{c.got}}); (fault == "") != c.agree {
			t.Errorf("%+v: %q", c, fault)
		}
	}
}
