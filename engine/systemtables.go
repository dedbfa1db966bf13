package engine

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/planner"
)

// systemRelation returns a table of the schema system.
func (x *execution) systemRelation(name string) (*planner.Relation, error) {
	return x.systemSource().Relation(name)
}

func (x *execution) systemSource() *system.Source {
	snapshot := x.snapshot()
	return &system.Source{
		Dictionary: x.engine.dictionaryState, Snapshot: snapshot, Names: x.resolverOf(snapshot.Catalog()), Store: x.engine.store, Zone: x.engine.zone,
		Queries: &x.engine.queries, Sessions: x.engine.sessions.count(), Writer: x.engine.writer, Scheduler: x.engine.scheduler, Settings: x.systemSettings,
	}
}

// systemSettings prints booleans as ClickHouse does.
func (x *execution) systemSettings() []system.Setting {
	all := make([]system.Setting, len(parameters))
	bits := map[string]string{"on": "1", "off": "0"}
	for i, p := range parameters {
		s := system.Setting{Name: p.name, Default: x.engine.defaults.values[strings.ToLower(p.name)], Type: "String", Description: p.description, ReadOnly: p.accept == nil}
		s.Value, _ = x.setting(p.name)
		if _, err := strconv.ParseUint(s.Value, 10, 64); err == nil {
			s.Type = "UInt64"
		} else if bits[s.Value] != "" && bits[s.Default] != "" {
			s.Type, s.Value, s.Default = "Bool", bits[s.Value], bits[s.Default]
		}
		all[i] = s
	}
	return all
}
