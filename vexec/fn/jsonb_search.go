package fn

import "github.com/pgch/pgch/column"

func init() {
	has := test2(func(s, key string) bool { return hasJSONKey(jsonb(s), key) })
	has.Args = []*column.Type{column.TypeJSONB, column.TypeString}
	registerFamily(jsonCategory,
		Function{Name: "?", Aliases: []string{"jsonb_exists"}, Signature: "jsonb ? text", Description: "Whether the text is a key of an object, or a string in an array.",
			Example: `'{"a": 1}'::jsonb ? 'a'`, Answer: "t", Bind: fixed(has)},
		Function{Name: "?|", Aliases: []string{"jsonb_exists_any"}, Signature: "jsonb ?| text[]", Description: "Whether ? holds for any of the texts.",
			Example: `'{"a": 1}'::jsonb ?| '{a,b}'`, Answer: "t", Bind: fixed(hasJSONKeys(true))},
		Function{Name: "?&", Aliases: []string{"jsonb_exists_all"}, Signature: "jsonb ?& text[]", Description: "Whether ? holds for all of the texts.",
			Example: `'{"a": 1}'::jsonb ?& '{a,b}'`, Answer: "f", Bind: fixed(hasJSONKeys(false))})
}

type jsonb = column.JSONBinary

// takesJSONB reports whether args are a jsonb and a value of another type, one of them plainly a jsonb.
func takesJSONB(args []Arg, other *column.Type) bool {
	return accepts(args, column.TypeJSONB, other) && (args[0].Type.Kind == column.JSONB || args[1].Type.Kind == column.JSONB)
}

func isJSONString(d jsonb, s string) bool { return d.Kind() == column.JSONString && d.Str() == s }

func hasJSONKey(d jsonb, key string) bool {
	if d.Kind() == column.JSONObject {
		_, ok := d.Field(key)
		return ok
	}
	for _, element := range d.Members() {
		if isJSONString(element, key) {
			return true
		}
	}
	return isJSONString(d, key)
}

func hasJSONKeys(some bool) *Call {
	call := test2(func(s, keys string) bool {
		for cells := column.ArrayCells(keys); cells != ""; {
			if cell := cells.Next(); cell != column.NullCell && hasJSONKey(jsonb(s), column.StringOfCell(cell)) == some {
				return some
			}
		}
		return !some
	})
	call.Args = []*column.Type{column.TypeJSONB, typeTexts}
	return call
}

func containsJSONB() *Call {
	call := test2(func(a, b string) bool {
		whole, part := jsonb(a).Trimmed(), jsonb(b).Trimmed()
		if whole.Kind() == column.JSONArray && part.Kind().IsScalar() {
			return hasJSONElement(whole, part)
		}
		return containsJSON(whole, part)
	})
	call.Args = []*column.Type{column.TypeJSONB, column.TypeJSONB}
	return call
}

func containsJSON(whole, part jsonb) bool {
	switch kind := part.Kind(); {
	case kind != whole.Kind():
		return false
	case kind == column.JSONNumber:
		return column.NumericKey(whole.Numeric()) == column.NumericKey(part.Numeric())
	case kind.IsScalar():
		return whole == part
	case part.Len() > maxScannedCells:
		return containsMany(whole, part)
	}
	for key, member := range part.Members() {
		if key == "" {
			if !hasJSONElement(whole, member) {
				return false
			}
		} else if value, ok := whole.Field(key.Str()); !ok || !containsJSON(value, member) {
			return false
		}
	}
	return true
}

// containsMany is containsJSON for a large part. It finds fields and scalar elements by hashing.
func containsMany(whole, part jsonb) bool {
	members := make(map[jsonb]jsonb, whole.Len())
	name := func(key, member jsonb) jsonb {
		if key == "" && member.Kind().IsScalar() {
			return member.Canonical()
		}
		return key
	}
	for key, member := range whole.Members() {
		members[name(key, member)] = member
	}
	for key, member := range part.Members() {
		if key = name(key, member); key == "" {
			if !hasJSONElement(whole, member) {
				return false
			}
		} else if value, ok := members[key]; !ok || !containsJSON(value, member) {
			return false
		}
	}
	return true
}

func hasJSONElement(array, part jsonb) bool {
	for _, element := range array.Members() {
		if containsJSON(element, part) {
			return true
		}
	}
	return false
}
