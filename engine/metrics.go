package engine

import "github.com/pgch/pgch/engine/system"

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
