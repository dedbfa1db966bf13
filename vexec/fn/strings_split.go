package fn

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	text, list := column.TypeString, column.ArrayOf(column.TypeString)
	registerFamily(splittingCategory,
		Function{Name: "string_to_array", Signature: "string_to_array(string, delimiter [, null_text])",
			Description: "The fields between delimiters, or each character if the delimiter is NULL. A field that equals null_text is NULL.",
			Example:     "string_to_array('a,,b', ',', '')", Answer: "{a,NULL,b}", Bind: optional(2, stringToArray, text, text, text)},
		Function{Name: "parse_ident", Signature: "parse_ident(string [, strict])",
			Description: "The parts of a qualified name, unquoted or folded. Unless strict is false, nothing may follow it.",
			Example:     `parse_ident('"A".B')`, Answer: "{A,b}",
			Bind: fixed(writeAs(list, writeNameParts, text), writeAs(list, writeNameParts, text, column.TypeBool))})
	RegisterSet(SetFunction{Name: "string_to_table", Signature: "string_to_table(string, delimiter [, null_text])",
		Description: "A row for each element that string_to_array gives.", Bind: bindStringToTable})
}

func stringToArray(types ...*column.Type) *Call {
	result := column.ArrayOf(column.TypeString.WithNullable(len(types) > 2))
	call := writeAs(result, func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		s, delimiter := args[0].Strings[row], args[1].Strings[row]
		switch {
		case args[0].IsNull(row):
			return text, errNullResult
		case s == "":
			return text, nil
		case args[1].IsNull(row):
			delimiter = ""
		case delimiter == "":
			delimiter = s + " " // It must not be found.
		}
		count, hasNullText := 0, len(args) > 2 && !args[2].IsNull(row)
		for field := range strings.SplitSeq(s, delimiter) {
			if count++; hasNullText && field == args[2].Strings[row] {
				text = append(text, column.NullCell...)
			} else {
				text = column.AppendStringCell(text, field)
			}
		}
		return column.AppendShape(text, column.ListShape(count)), nil
	}, types...).orNull()
	return call.handlingNulls()
}

func bindStringToTable(env *Env, args []Arg) (*SetCall, error) {
	split, err := optional(2, stringToArray, column.TypeString, column.TypeString, column.TypeString)(env, args)
	if split == nil {
		return nil, err
	}
	unnest, err := ResolveSet(env, "unnest", []Arg{{Type: split.Result}})
	if err != nil {
		return nil, err
	}
	return &SetCall{Args: split.Args, Fields: []column.Field{{Type: column.TypeString.WithNullable(true)}}, NewKernel: func() SetKernel {
		first, second, arrays := split.NewKernel(), unnest.NewKernel(), []*column.Vector{{}}
		return func(args []*column.Vector, rows int, emit func([]uint32, *column.Batch) error) error {
			if err := first(arrays[0], args, rows); err != nil {
				return err
			}
			return second(arrays, rows, emit)
		}
	}}, nil
}

func writeNameParts(text []byte, args []*column.Vector, row int) ([]byte, error) {
	const blank = " \t\n\r\f"
	whole := args[0].Strings[row]
	for s, count := whole, 1; ; count++ {
		part, rest := cutName(strings.TrimLeft(s, blank))
		rest = strings.TrimLeft(rest, blank)
		var more bool
		if s, more = strings.CutPrefix(rest, "."); part == "" || !more && rest != "" && (len(args) == 1 || args[1].Ints[row] != 0) {
			return text, sqlerr.New(sqlerr.InvalidParameterValue, "string is not a valid identifier: %q", column.Excerpt(whole))
		}
		if text = column.AppendStringCell(text, part); !more {
			return column.AppendShape(text, column.ListShape(count)), nil
		}
	}
}

// cutName reads a name, quoted or not. It returns "" if s starts with none.
func cutName(s string) (name, rest string) {
	end := 0
	for strings.HasPrefix(s[end:], `"`) {
		size := strings.IndexByte(s[end+1:], '"')
		if size < 0 {
			return "", s
		}
		end += size + 2
	}
	if end > 0 {
		return strings.ReplaceAll(s[1:end-1], `""`, `"`), s[end:]
	}
	for end < len(s) && (isASCIILetter(s[end]) || s[end] == '_' || s[end] >= 0x80 || end > 0 && (isDigit(s[end]) || s[end] == '$')) {
		end++
	}
	return string(lowerCase.append(nil, s[:end], inBytes)), s[end:]
}
