package fn

import (
	"strconv"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/width"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// The functions here tell about a value, its type or the session, or help to try a query out.

func init() {
	registerFamily(otherCategory,
		Function{Name: "identity", Aliases: []string{"materialize", "toLowCardinality"}, Signature: "identity(value)",
			Description: "The value itself. How values are held is left to the engine.", Example: "identity(1)", Answer: "1",
			Bind: func(_ *Env, args []Arg) (*Call, error) {
				if t := soleType(args); t != nil {
					return relabel(t, t), nil
				}
				return nil, nil
			}},
		Function{Name: "ignore", Signature: "ignore(value, ...)", Description: "Computes the values, and gives 0.", Example: "ignore(1, NULL)", Answer: "0",
			Bind: func(_ *Env, args []Arg) (*Call, error) {
				return constantCall(column.ConstInt(column.TypeUInt8, 0)).ignoring(args...), nil
			}},
		Function{Name: "sleep", Signature: "sleep(seconds)", Description: "Waits once for each batch of rows, and gives 0.", Example: "sleep(0)", Answer: "0", Bind: bindPause(false)},
		Function{Name: "sleepEachRow", Signature: "sleepEachRow(seconds)", Description: "Waits for each row, and gives 0.", Example: "sleepEachRow(0)", Answer: "0", Bind: bindPause(true)},
		Function{Name: "byteSize", Signature: "byteSize(value, ...)", Description: "How many bytes the values take in ClickHouse's memory.",
			Example: "byteSize('ab', toInt32(1))", Answer: "14", Bind: bindByteSize},
		Function{Name: "countDigits", Signature: "countDigits(integer or decimal)", Description: "How many digits the number has, those of its scale included.",
			Example: "countDigits(-120)", Answer: "3", Bind: bindCountDigits},
		Function{Name: "visibleWidth", Signature: "visibleWidth(value)", Description: "How many columns of a terminal the value takes as text.", Example: "visibleWidth(-120)", Answer: "4",
			Bind: composed(1, func(p *pipeline) slot {
				return p.add(map1(column.TypeString, column.TypeUInt64, terminalWidth), p.apply("toString", p.input(0)))
			})},
		Function{Name: "defaultValueOfArgumentType", Signature: "defaultValueOfArgumentType(value)", Description: "What a column of the value's type holds if it is left out.",
			Example: "defaultValueOfArgumentType(7)", Answer: "0",
			Bind: ofType(func(arg Arg) *column.Vector { return column.DefaultValue(settled(arg.Type)) })},
		Function{Name: "getSetting", Signature: "getSetting(name)", Description: "A setting's value: a number or a boolean if it reads as one, and otherwise text.",
			Example: "getSettingOrDefault('no_such_setting', 7)", Answer: "7", Bind: bindGetSetting(1)},
		Function{Name: "getSettingOrDefault", Signature: "getSettingOrDefault(name, default)", Description: "Like getSetting, with a constant for a name that is unknown.",
			Example: "getSettingOrDefault('no_such_setting', 7)", Answer: "7", Bind: bindGetSetting(2)},
		Function{Name: "normalizeQuery", Aliases: []string{"normalizeQueryKeepNames"}, Signature: "normalizeQuery(string)",
			Description: "A statement's tokens, with ? for each literal or list of literals.", Example: "normalizeQuery('SELECT 1, 2')", Answer: "select ?",
			Bind: fixed(map1(column.TypeString, column.TypeString, func(s string) (string, error) { return sql.Normalize(s), nil }))},
		Function{Name: "normalizedQueryHash", Aliases: []string{"normalizedQueryHashKeepNames"}, Signature: "normalizedQueryHash(string)",
			Description: "A hash that is the same for statements that differ only in their literals, as in system.query_log.",
			Example:     "normalizedQueryHash('SELECT 1') = normalizedQueryHash('select 2')", Answer: "t",
			Bind: fixed(map1(column.TypeString, column.TypeUInt64, func(s string) (int64, error) { return int64(xxhash.Sum64String(sql.Normalize(s))), nil }))})
}

func bindPause(eachRow bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		wait, err := sleeper(column.TypeFloat64, func(seconds float64) float64 { return seconds })(env, args)
		if wait == nil {
			return nil, err
		}
		return newCall(column.TypeUInt8, func() Kernel {
			run := wait.NewKernel()
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				waits := max(1, rows*int(flag(eachRow)))
				err := run(dst, []*column.Vector{args[0].Slice(0, waits)}, waits)
				makeConstInt(dst, column.TypeUInt8, 0, rows)
				return err
			}
		}, wait.Args...).asVolatile(), nil
	}
}

func bindByteSize(_ *Env, args []Arg) (*Call, error) {
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		if types[i] = storedType(arg); types[i] == nil {
			return nil, nil
		}
		types[i] = types[i].WithNullable(arg.nullable())
	}
	return newCall(column.TypeUInt64, func() Kernel {
		var cell []byte
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			sizes := dst.MakeInts(column.TypeUInt64, rows)
			clear(sizes)
			for i, v := range args {
				for row := range sizes {
					cell = column.AppendCell(cell[:0], v, row)
					sizes[row] += bytesOfCell(types[i], viewOf(cell))
				}
			}
			return nil
		}
	}, types...).handlingNulls(), nil
}

func bytesOfCell(t *column.Type, cell string) int64 {
	const offsetBytes = 8
	size := int64(flag(t.Nullable))
	switch {
	case t.Class() != column.Strings:
		return size + int64(storedSize(t))
	case t.Kind == column.FixedString:
		return size + int64(t.Length)
	case t.Kind != column.Record:
		size += offsetBytes
	}
	if cell == column.NullCell {
		return size
	}
	whole := column.StringOfCell(cell)
	if !t.IsContainer() {
		return size + int64(len(whole))
	}
	members := t.Members()
	for i, cells := 0, t.CellsOf(whole); cells != ""; i++ {
		size += bytesOfCell(members[i%len(members)], cells.Next())
	}
	return size
}

func terminalWidth(s string) (columns int64, _ error) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		case !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Mn, unicode.Me):
			columns++
		}
	}
	return columns, nil
}

func bindCountDigits(_ *Env, args []Arg) (*Call, error) {
	t := soleNumber(args)
	if t == nil || !isExact(t) {
		return nil, nil
	}
	return fromExact(t, column.TypeUInt8, func(x column.Wide) int64 {
		count := 1
		for count <= column.MaxDigits && !x.FitsDigits(count) {
			count++
		}
		return int64(count)
	}), nil
}

func bindGetSetting(count int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != count || !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		name, err := constantText(args[0], "setting's name")
		if err != nil {
			return nil, err
		}
		switch text, found := env.setting(name); {
		case found:
			return stable(settingValue(text), args...), nil
		case count == 1:
			return nil, errNoSetting(name)
		case args[1].Const == nil:
			return nil, sqlerr.Unsupported("a default that is not a constant")
		}
		return stable(args[1].Const, args...), nil
	}
}

func settingValue(text string) *column.Vector {
	if x, err := strconv.ParseInt(text, 10, 64); err == nil {
		return column.ConstInt(smallestInteger(spanOf(x, x)), x)
	}
	if text == "on" || text == "off" {
		return column.ConstInt(column.TypeBool, int64(flag(text == "on")))
	}
	return column.ConstString(column.TypeString, text)
}
