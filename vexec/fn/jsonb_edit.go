package fn

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	b := column.TypeJSONB
	overloadJSONB("||", editJSONB((*jsonEditor).concat, b))
	overloadJSONB("-", editJSONB((*jsonEditor).deleteKeys, column.TypeString), editJSONB((*jsonEditor).deleteIndex, column.TypeInt64),
		editJSONB((*jsonEditor).deleteKeys, typeTexts))
	registerFamily(jsonCategory,
		Function{Name: "#-", Aliases: []string{"jsonb_delete_path"}, Signature: "jsonb #- text[]", Description: "Deletes the value at the end of a path.",
			Example: `'{"a": [1, 2]}'::jsonb #- '{a,0}'`, Answer: `{"a": [2]}`, Bind: fixed(editJSONB(alongPath(jsonDelete, jsonDelete), typeTexts))},
		Function{Name: "jsonb_set", Signature: "jsonb_set(jsonb, path, value [, create_if_missing])", parameters: "jsonb_in path replacement create_if_missing",
			Description: "Replaces the value at the end of a path. If only the last step is missing, it is added unless told not to be.",
			Example:     `jsonb_set('{"a": 1}', '{b}', '2')`, Answer: `{"a": 1, "b": 2}`,
			Bind: fixed(editJSONB(alongPath(jsonSet, jsonSet), typeTexts, b), editJSONB(alongPath(jsonReplace, jsonSet), typeTexts, b, column.TypeBool))})
	lax := []*column.Type{typeTexts, b, column.TypeBool, column.TypeString}
	registerFamily(jsonCategory,
		Function{Name: "jsonb_set_lax", Signature: "jsonb_set_lax(jsonb, path, value [, create_if_missing [, treatment]])", parameters: "jsonb_in path replacement create_if_missing null_value_treatment",
			Description: "jsonb_set, where the treatment of a NULL value is use_json_null, delete_key, return_target or raise_exception.",
			Example:     `jsonb_set_lax('{"a": 1}', '{a}', NULL)`, Answer: `{"a": null}`, Bind: fixed(setLax(lax[:2]), setLax(lax[:3]), setLax(lax))},
		Function{Name: "jsonb_insert", Signature: "jsonb_insert(jsonb, path, value [, insert_after])", parameters: "jsonb_in path replacement insert_after",
			Description: "Inserts before or after an element of an array, or adds a key that an object does not have.",
			Example:     `jsonb_insert('[1, 3]', '{1}', '2')`, Answer: "[1, 2, 3]",
			Bind: fixed(editJSONB(alongPath(jsonInsertBefore, jsonInsertBefore), typeTexts, b), editJSONB(alongPath(jsonInsertBefore, jsonInsertAfter), typeTexts, b, column.TypeBool))},
		Function{Name: "jsonb_strip_nulls", Signature: "jsonb_strip_nulls(jsonb)", Description: "Drops the fields that are null, at any depth.",
			Example: `jsonb_strip_nulls('{"a": null, "b": [null]}')`, Answer: `{"b": [null]}`,
			Bind: fixed(editJSONB(func(_ *jsonEditor, dst []byte, d jsonb, _ []*column.Vector, _ int) ([]byte, error) {
				return appendWithoutNulls(dst, d), nil
			}))},
		Function{Name: "jsonb_pretty", Signature: "jsonb_pretty(jsonb)", Description: "The value as indented text.", Example: "jsonb_pretty('[1]')", Answer: "[\n    1\n]",
			Bind: fixed(rewriteText(b, func(text []byte, s string) []byte { return jsonb(s).AppendPretty(text) }))})
}

func overloadJSONB(symbol string, calls ...*Call) {
	overload(symbol, func(_ *Env, args []Arg) (*Call, error) {
		for _, call := range calls {
			if takesJSONB(args, call.Args[1]) {
				return call, nil
			}
		}
		return nil, nil
	})
}

// jsonMember is a field, or an element with an empty key.
type jsonMember struct{ key, value jsonb }

func compareMembers(a, b jsonMember) int { return column.CompareJSONKeys(a.key, b.key) }

// jsonEditor is a worker's scratch memory for changing jsonb values.
type jsonEditor struct {
	members []jsonMember
	keys    cellSet
	cell    []byte
}

// jsonEdit appends a changed d. args are those that follow it.
type jsonEdit func(e *jsonEditor, dst []byte, d jsonb, args []*column.Vector, row int) ([]byte, error)

func editJSONB(edit jsonEdit, rest ...*column.Type) *Call {
	return writeValues(column.TypeJSONB, func() rowWriter {
		e := new(jsonEditor)
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			if args[0].IsNull(row) {
				return nil, nil
			}
			e.members = e.members[:0]
			start := len(dst)
			dst, err := edit(e, dst, jsonb(args[0].Strings[row]).Trimmed(), args[1:], row)
			if err != nil || dst == nil {
				return nil, err
			}
			return dst, checkJSONBDepth(dst[start:])
		}
	}, append([]*column.Type{column.TypeJSONB}, rest...)...)
}

func checkJSONBDepth(value []byte) error {
	// Each level takes at least two bytes.
	if len(value) > 2*column.MaxJSONDepth && jsonb(value).Depth() > column.MaxJSONDepth {
		return column.ErrJSONTooDeep()
	}
	return nil
}

// load adds the members of d to those loaded, and returns the added ones.
func (e *jsonEditor) load(d jsonb) []jsonMember {
	start := len(e.members)
	for key, value := range d.Members() {
		e.members = append(e.members, jsonMember{key, value})
	}
	return slices.Clip(e.members[start:])
}

func appendMembers(dst []byte, members []jsonMember) []byte {
	for _, member := range members {
		dst = append(append(dst, member.key...), member.value...)
	}
	return dst
}

func appendContainer(dst []byte, kind column.JSONKind, members []jsonMember) []byte {
	return appendMembers(column.AppendJSONBHead(dst, kind, len(members)), members)
}

func (e *jsonEditor) concat(dst []byte, a jsonb, args []*column.Vector, row int) ([]byte, error) {
	b := jsonb(args[0].Strings[row]).Trimmed()
	if a.Kind() == column.JSONObject && b.Kind() == column.JSONObject {
		e.load(b)
		e.load(a)
		slices.SortStableFunc(e.members, compareMembers)
		return appendContainer(dst, column.JSONObject, slices.CompactFunc(e.members, func(x, y jsonMember) bool { return x.key == y.key })), nil
	}
	for _, d := range [...]jsonb{a, b} {
		if d.Kind() == column.JSONArray {
			e.load(d)
		} else {
			e.members = append(e.members, jsonMember{value: d})
		}
	}
	return appendContainer(dst, column.JSONArray, e.members), nil
}

func (e *jsonEditor) deleteKeys(dst []byte, d jsonb, args []*column.Vector, row int) ([]byte, error) {
	if d.Kind().IsScalar() {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot delete from scalar")
	}
	keys, many := args[0].Strings[row], args[0].Type.Kind == column.Array
	if many {
		e.keys.load(keys)
	}
	return appendContainer(dst, d.Kind(), slices.DeleteFunc(e.load(d), func(m jsonMember) bool {
		name := cmp.Or(m.key, m.value)
		if !many || name.Kind() != column.JSONString {
			return isJSONString(name, keys)
		}
		e.cell = column.AppendStringCell(e.cell[:0], name.Str())
		return e.keys.has(string(e.cell))
	})), nil
}

func (e *jsonEditor) deleteIndex(dst []byte, d jsonb, args []*column.Vector, row int) ([]byte, error) {
	members, i := e.load(d), int(args[0].Ints[row])
	if i < 0 {
		i += len(members)
	}
	if i >= 0 && i < len(members) {
		members = slices.Delete(members, i, i+1)
	}
	return appendContainer(dst, column.JSONArray, members), expectJSON(d.Kind(), column.JSONArray, "delete by index from")
}

func appendWithoutNulls(dst []byte, d jsonb) []byte {
	if d.Kind().IsScalar() {
		return append(dst, d...)
	}
	kept := d.Len()
	for key, value := range d.Members() {
		kept -= int(flag(key != "" && value == column.JSONBNull))
	}
	dst = column.AppendJSONBHead(dst, d.Kind(), kept)
	for key, value := range d.Members() {
		if key == "" || value != column.JSONBNull {
			dst = appendWithoutNulls(append(dst, key...), value)
		}
	}
	return dst
}

// jsonAction is what happens at the end of a path.
type jsonAction uint8

const (
	jsonDelete jsonAction = iota
	jsonReplace
	jsonSet // replaces or adds
	jsonInsertBefore
	jsonInsertAfter
)

// alongPath returns the edit whose arguments are a path, perhaps a value, and perhaps a flag that picks the second action.
func alongPath(action, flagged jsonAction) jsonEdit {
	return func(e *jsonEditor, dst []byte, d jsonb, args []*column.Vector, row int) ([]byte, error) {
		path := args[0].Strings[row]
		switch {
		case d.Kind().IsScalar():
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot set or delete path in scalar")
		case column.ShapeOf(path).Dims > 1:
			return nil, subscriptError("wrong number of array subscripts")
		}
		change := pathChange{editor: e, action: action}
		if len(args) > 1 {
			change.value = jsonb(args[1].Str(row)).Trimmed()
		}
		if len(args) > 2 && args[2].Ints[row] != 0 {
			change.action = flagged
		}
		return change.apply(dst, d, column.ArrayCells(path), 1)
	}
}

func setLax(rest []*column.Type) *Call {
	set, remove, null := alongPath(jsonSet, jsonSet), alongPath(jsonDelete, jsonDelete), column.ConstString(column.TypeJSONB, string(column.JSONBNull))
	if len(rest) > 2 {
		set = alongPath(jsonReplace, jsonSet)
	}
	call := editJSONB(func(e *jsonEditor, dst []byte, d jsonb, args []*column.Vector, row int) ([]byte, error) {
		treatment := "use_json_null"
		if len(args) > 3 {
			treatment = stringAt(args[3], row)
		}
		switch {
		case args[0].IsNull(row) || len(args) > 2 && args[2].IsNull(row):
			return nil, nil
		case !args[1].IsNull(row) && treatment != "":
			return set(e, dst, d, args, row)
		case treatment == "use_json_null":
			return set(e, dst, d, slices.Replace(slices.Clone(args), 1, 2, null), row)
		case treatment == "delete_key":
			return remove(e, dst, d, args[:1], row)
		case treatment == "return_target":
			return append(dst, d...), nil
		case treatment == "raise_exception":
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "JSON value must not be null")
		}
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
	}, rest...)
	call.Result = call.Result.WithNullable(true)
	return call.handlingNulls()
}

type pathChange struct {
	editor *jsonEditor
	action jsonAction
	value  jsonb
}

// apply appends d with the change made at the end of path, whose first step is at that position in the whole.
func (c pathChange) apply(dst []byte, d jsonb, path column.Cells, position int) (_ []byte, err error) {
	if path == "" || d.Kind().IsScalar() {
		return append(dst, d...), nil
	}
	cell := path.Next()
	if cell == column.NullCell {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", position)
	}
	step, members, added := column.StringOfCell(cell), c.editor.load(d), jsonMember{value: c.value}
	at, found := 0, false
	if d.Kind() == column.JSONObject {
		added.key = jsonbString(step)
		at, found = slices.BinarySearchFunc(members, added, compareMembers)
	} else {
		if at, found = jsonIndex(step); !found {
			return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, position, column.Excerpt(step))
		}
		if at < 0 {
			at += len(members)
		}
		at, found = min(max(at, 0), len(members)), at >= 0 && at < len(members)
	}
	switch {
	case path != "" && found:
		dst = appendMembers(column.AppendJSONBHead(dst, d.Kind(), len(members)), members[:at])
		dst, err = c.apply(append(dst, members[at].key...), members[at].value, path, position+1)
		return appendMembers(dst, members[at+1:]), err
	case path != "", !found && c.action < jsonSet:
	case !found:
		members = slices.Insert(members, at, added)
	case c.action == jsonDelete:
		members = slices.Delete(members, at, at+1)
	case c.action <= jsonSet:
		members[at] = added
	case d.Kind() == column.JSONObject:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
	default:
		members = slices.Insert(members, at+int(flag(c.action == jsonInsertAfter)), added)
	}
	return appendContainer(dst, d.Kind(), members), nil
}
