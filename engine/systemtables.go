package engine

import (
	"strconv"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/sql"
)

// systemSource returns what the tables of the schema system show to a reader.
func (x *execution) systemSource(as catalog.Rights) *system.Source {
	_, kills := x.statement.tree.(*sql.Kill)
	shows := func(user string) bool { return x.mayWatch(as, user) && (!kills || x.maySignal(x.rights(), user)) }
	snapshot := x.snapshot()
	return &system.Source{
		Rights: as, ShowsUser: shows, Backups: &x.engine.backups.runs,
		Dictionary: x.engine.dictionaryState, Snapshot: snapshot, Names: x.resolverOf(snapshot.Catalog()), Store: x.engine.store, Zone: x.engine.zone,
		Cluster: x.systemCluster(), Queries: &x.engine.queries, Sessions: x.engine.sessions.count(), Writer: x.engine.writer, Scheduler: x.engine.scheduler, Settings: x.systemSettings,
	}
}

// systemSettings prints booleans as ClickHouse does.
func (x *execution) systemSettings() []system.Setting {
	all := make([]system.Setting, len(settings.All))
	bits := map[string]string{"on": "1", "off": "0"}
	for i, p := range settings.All {
		s := system.Setting{Name: p.Name, Default: x.engine.defaults.Get(p.Key), Type: "String", Description: p.Description, ReadOnly: p.Fixed()}
		s.Value, _ = x.setting(p.Key)
		if _, err := strconv.ParseUint(s.Value, 10, 64); err == nil {
			s.Type = "UInt64"
		} else if bits[s.Value] != "" && bits[s.Default] != "" {
			s.Type, s.Value, s.Default = "Bool", bits[s.Value], bits[s.Default]
		}
		all[i] = s
	}
	return all
}

// Metrics is the server's figures at one moment.
type Metrics struct {
	Gauges, Counters []system.Measure
	Statements       system.Totals
}

// Metrics returns what system.metrics and system.events show.
func (e *Engine) Metrics() Metrics {
	snapshot := e.store.Snapshot()
	defer snapshot.Release()
	source := &system.Source{Snapshot: snapshot, Store: e.store, Queries: &e.queries, Sessions: e.sessions.count(), Writer: e.writer}
	return Metrics{source.Gauges(), source.Counters(), e.queries.Totals()}
}

// Writable returns why an insert would now be refused, such as a full disk, or nil.
func (e *Engine) Writable() error { return e.store.Writable() }
