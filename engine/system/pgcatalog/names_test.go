package pgcatalog

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestEveryNameFindsItsObject(t *testing.T) {
	r := readerOf(new(Server), sampleCatalog())
	check := func(typ *column.Type, id oid) {
		name, _ := r.ObjectName(typ, id)
		if got, err := r.ObjectOID(typ, name); got != id {
			t.Errorf("%s %d is called %s, which finds %d (error %v)", typ, id, name, got, err)
		}
	}
	for _, c := range r.model().relations {
		check(column.TypeRegClass, c.oid)
	}
	for _, n := range r.model().namespaces {
		check(column.TypeRegNamespace, n.oid)
	}
	for _, row := range r.model().types() {
		check(column.TypeRegType, row.OID)
	}
	for _, p := range allProcedures(nil) {
		check(column.TypeRegProcedure, p.oid)
	}
}

func FuzzObjectOID(f *testing.F) {
	for _, seed := range []string{"t", `"Odd one"."a""b.c"`, "postgres.public.t", "a.b.c.d", `"`, "numeric(3,1)[]", "int4out(integer)", "abs(,)", ""} {
		f.Add(seed)
	}
	r := readerOf(new(Server), sampleCatalog())
	f.Fuzz(func(t *testing.T, name string) {
		for _, typ := range []*column.Type{column.TypeRegClass, column.TypeRegType, column.TypeRegNamespace, column.TypeRegProc, column.TypeRegProcedure, column.TypeRegRole} {
			id, err := r.ObjectOID(typ, name)
			if _, named := r.ObjectName(typ, id); err == nil && !named || err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
				t.Errorf("%q as %s is %d (error %v)", name, typ, id, err)
			}
		}
	})
}
