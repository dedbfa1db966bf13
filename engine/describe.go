package engine

import (
	"strconv"
	"strings"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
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
	*execution
	as catalog.Rights
}

func (x sessionState) Settings() []pgcatalog.Setting {
	all := make([]pgcatalog.Setting, len(parameters))
	for i, p := range parameters {
		key := strings.ToLower(p.name)
		value, _ := x.setting(key)
		all[i] = pgcatalog.Setting{
			Name: p.name, Value: value, Description: p.description,
			Boot: x.engine.defaults.values[key], Reset: x.initial.values[key], ReadOnly: p.accept == nil,
		}
		if s := &all[i]; strings.HasSuffix(key, "_timeout") {
			s.Unit, s.Value, s.Boot, s.Reset = "ms", inMilliseconds(s.Value), inMilliseconds(s.Boot), inMilliseconds(s.Reset)
		}
	}
	return all
}

func inMilliseconds(shown string) string {
	timeout, _, _ := parseTimeout(shown) // it was checked when it was set
	return strconv.FormatInt(timeout.Milliseconds(), 10)
}
