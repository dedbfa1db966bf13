package catalog

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

// sample has a source, a target, a view between them, and a view with a target of its own.
func sample() Change {
	columns := []Column{{ID: 1, Name: "a", Type: column.TypeInt64}, {ID: 2, Name: "B", Type: column.TypeString}}
	return Change{
		Tables: []*Table{
			{ID: 1, Schema: DefaultSchema, Name: "source", Columns: columns},
			{ID: 2, Schema: DefaultSchema, Name: "Target", Columns: columns},
			{ID: 5, Schema: DefaultSchema, Name: "early", Columns: columns, Owner: 4},
		},
		Views: []*View{
			{ID: 3, Schema: DefaultSchema, Name: "late", Sources: []ID{1, 1}, Reads: []ID{1}, Target: 2, Columns: []uint32{2, 1}},
			{ID: 4, Schema: DefaultSchema, Name: "early", Sources: []ID{1}, Reads: []ID{1, 3}, Target: 5, Columns: []uint32{1}},
		},
		Roles: []*Role{{Name: "ann"}},
	}
}

func viewNames(views []*View) (names []string) {
	for _, v := range views {
		names = append(names, v.Name)
	}
	return names
}

func TestTriggersAndDependents(t *testing.T) {
	s := new(Snapshot).Apply(sample())
	if got := viewNames(s.Triggers(1)); !slices.Equal(got, []string{"early", "late"}) {
		t.Errorf("triggers are %v, want each once, by name", got)
	}
	for id, want := range map[ID][]string{1: {"early", "late"}, 2: {"late"}, 3: {"early"}, 4: nil} {
		if got := viewNames(s.Dependents(id)); !slices.Equal(got, want) {
			t.Errorf("dependents of %d are %v, want %v", id, got, want)
		}
	}
	if id, _ := s.Lookup(DefaultSchema, "early"); id != 4 || s.Storage(id).ID != 5 {
		t.Errorf("the name of a view with its own target finds %d", id)
	}
}

func TestApplyLeavesTheOldSnapshotAlone(t *testing.T) {
	before := new(Snapshot).Apply(sample())
	after := before.Apply(Change{Drop: []ID{4, 5}, Roles: []*Role{{Name: "ann", Verifier: "new"}}})
	if len(before.Views()) != 2 || before.Role("ann").Verifier != "" {
		t.Error("the old snapshot changed")
	}
	if after.View(4) != nil || len(after.Triggers(1)) != 1 || len(after.Tables()) != 2 || after.Roles()[0].Verifier != "new" {
		t.Error("the change was not applied")
	}
	if after.Version() != before.Version()+1 || after.Apply(Change{}) != after {
		t.Error("versions must count the changes that do something")
	}
}

func TestChangeSurvivesJSON(t *testing.T) {
	text, err := json.Marshal(sample())
	if err != nil {
		t.Fatal(err)
	}
	var back Change
	if err := json.Unmarshal(text, &back); err != nil || !reflect.DeepEqual(back, sample()) {
		t.Errorf("%s came back as %+v, %v", text, back, err)
	}
}

// What changes keep up to date must be what one change of all the definitions would build.
func TestApplyAgreesWithRebuilding(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), new(Snapshot)
	for step := range 500 {
		id, name := ID(random.IntN(12)+1), fmt.Sprint("r", random.IntN(20))
		change := Change{Drop: []ID{id}}
		switch {
		case s.Holder("", name) != 0:
		case id <= 4:
			change = Change{Tables: []*Table{{ID: id, Name: name, Indexes: []Index{{Name: name + "_idx"}}}}}
		default:
			source := ID(random.IntN(4) + 1)
			change = Change{Views: []*View{{ID: id, Name: name, Sources: []ID{source}, Reads: []ID{source, id - 1}, Target: 1}}}
		}
		before, frozen := s, fmt.Sprint(s.names, s.triggers, s.dependents)
		s = s.Apply(change)
		rebuilt := new(Snapshot).Apply(Change{Tables: s.Tables(), Views: s.Views()})
		if fmt.Sprint(s.names, s.triggers, s.dependents) != fmt.Sprint(rebuilt.names, rebuilt.triggers, rebuilt.dependents) {
			t.Fatalf("step %d differs from a rebuilt snapshot", step)
		}
		if fmt.Sprint(before.names, before.triggers, before.dependents) != frozen {
			t.Fatalf("step %d changed the snapshot before it", step)
		}
	}
}
