package backup

import (
	"reflect"

	"github.com/pgch/pgch/catalog"
)

// Renumber gives all that has an id in the manifest a new one, and has all references follow.
func (m *Manifest) Renumber(newID func() catalog.ID) {
	r := renumbering{newID, map[catalog.ID]catalog.ID{0: 0}}
	r.visit(reflect.ValueOf(&m.Definitions))
	r.visit(reflect.ValueOf(&m.Needed))
	m.Rows, m.Refreshes = rekeyed(r, m.Rows), rekeyed(r, m.Refreshes)
}

type renumbering struct {
	newID func() catalog.ID
	ids   map[catalog.ID]catalog.ID
}

func (r renumbering) of(old catalog.ID) catalog.ID {
	if _, known := r.ids[old]; !known {
		r.ids[old] = r.newID()
	}
	return r.ids[old]
}

// visit goes by types, so that a field which a definition gains cannot be missed.
func (r renumbering) visit(v reflect.Value) {
	idType := reflect.TypeFor[catalog.ID]()
	switch t := v.Type(); {
	case t == idType:
		v.SetUint(uint64(r.of(catalog.ID(v.Uint()))))
	case t.Kind() == reflect.Pointer && !v.IsNil():
		r.visit(v.Elem())
	case t.Kind() == reflect.Slice:
		for i := range v.Len() {
			r.visit(v.Index(i))
		}
	case t.Kind() == reflect.Struct && t.PkgPath() == idType.PkgPath():
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				r.visit(v.Field(i))
			}
		}
	}
}

func rekeyed[V any](r renumbering, old map[catalog.ID]V) map[catalog.ID]V {
	renumbered := make(map[catalog.ID]V, len(old))
	for id, value := range old {
		renumbered[r.of(id)] = value
	}
	return renumbered
}
