package engine

import (
	"strings"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/engine/system/pgcatalog"
)

// catalogs is a statement's view of pg_catalog, which few statements need.
type catalogs struct {
	once   sync.Once
	reader *pgcatalog.Reader
}

// Catalogs implements pgcatalog.Source.
func (x *execution) Catalogs() *pgcatalog.Reader {
	x.catalogs.once.Do(func() { x.catalogs.reader = x.catalogsAs(x.rights()) })
	return x.catalogs.reader
}

func (x *execution) catalogsAs(rights catalog.Rights) *pgcatalog.Reader {
	return &pgcatalog.Reader{
		Server: &x.engine.described, Names: x.resolver(), Rights: rights, Snapshot: x.snapshot,
		Database: x.database, PID: x.ID(), Session: sessionState{x, rights},
	}
}

// ObjectName implements column.Objects.
func (x *execution) ObjectName(t *column.Type, oid uint32) (string, bool) {
	return x.Catalogs().ObjectName(t, oid)
}

// ObjectOID implements column.Objects.
func (x *execution) ObjectOID(t *column.Type, name string) (uint32, error) {
	return x.Catalogs().ObjectOID(t, name)
}

// sessionObjects is the column.Objects for parameters and results, which belong to no one execution.
type sessionObjects struct{ *Session }

func (s sessionObjects) reader() *pgcatalog.Reader {
	cat := s.engine.store.Catalog()
	if s.txn != nil {
		cat = s.txn.Catalog()
	}
	return &pgcatalog.Reader{Server: &s.engine.described, Names: s.resolverOf(cat), Database: s.database}
}

func (s sessionObjects) ObjectName(t *column.Type, oid uint32) (string, bool) {
	return s.reader().ObjectName(t, oid)
}

func (s sessionObjects) ObjectOID(t *column.Type, name string) (uint32, error) {
	return s.reader().ObjectOID(t, name)
}

// sessionState implements pgcatalog.Session.
type sessionState struct {
	x  *execution
	as catalog.Rights
}

func (state sessionState) Settings() []pgcatalog.Setting {
	all := make([]pgcatalog.Setting, len(settings.All))
	for i, p := range settings.All {
		value, _ := state.x.setting(p.Key)
		all[i] = pgcatalog.Setting{
			Name: p.Name, Value: value, Description: p.Description,
			Boot: state.x.engine.defaults.Get(p.Key), Reset: state.x.initial.Get(p.Key), ReadOnly: p.Fixed(),
		}
		if s := &all[i]; strings.HasSuffix(p.Key, "_timeout") {
			s.Unit, s.Value, s.Boot, s.Reset = "ms", settings.InMilliseconds(s.Value), settings.InMilliseconds(s.Boot), settings.InMilliseconds(s.Reset)
		}
	}
	return all
}
