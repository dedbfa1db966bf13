package planner

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// deriveKeys computes a grouping key that others decide, such as toYear(day) beside day, once for each group.
func deriveKeys(b *binder, n node) node {
	const mostKeys = 64 // each is compared with the others
	a, ok := n.(*aggregate)
	if !ok || len(a.keys) < 2 || len(a.keys) > mostKeys {
		return n
	}
	var kept, derived []definition
	var keptIDs idSet
	// A key can only be a part of a larger one.
	for _, key := range slices.SortedStableFunc(slices.Values(a.keys), func(x, y definition) int { return cmp.Compare(sizeOf(x.value), sizeOf(y.value)) }) {
		if value := overKeys(key.value, kept); value != nil && keepsGroupsWhole(value, keptIDs) {
			derived = append(derived, definition{key.id, value})
		} else {
			kept = append(kept, key)
			keptIDs.add(key.id)
		}
	}
	a.keys = slices.DeleteFunc(a.keys, func(key definition) bool { return !keptIDs.has(key.id) })
	return computed(a, derived)
}

// overKeys returns e with the keys' columns in place of their values, or nil if it reads anything else.
func overKeys(e expr.Expr, keys []definition) expr.Expr {
	if sizeOf(e) > maxInlined || expr.IsVolatile(e) {
		return nil
	}
	readsOthers := false
	e = expr.Replace(e, func(part expr.Expr) expr.Expr {
		if i := slices.IndexFunc(keys, func(key definition) bool { return expr.Equal(key.value, part) }); i >= 0 && readsColumns(part) {
			return &expr.Column{Index: keys[i].id, Of: part.Type()}
		}
		_, isColumn := part.(*expr.Column)
		readsOthers = readsOthers || isColumn
		return nil
	})
	if readsOthers {
		return nil
	}
	return e
}
