package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// codec is a name that CODEC accepts. Storage picks its own light encodings, so
// all but the general-purpose compressors are only hints.
type codec struct {
	name    string
	maxArgs int
}

var codecs = []codec{
	{"NONE", 0}, {"LZ4", 0}, {"LZ4HC", 1}, {"ZSTD", 1}, {"Default", 0},
	{"Delta", 1}, {"DoubleDelta", 1}, {"Gorilla", 1}, {"FPC", 2}, {"T64", 1}, {"GCD", 0},
}

const maxZstdLevel = 22

func declareCodec(calls []*sql.Call) (catalog.Codec, error) {
	var declared catalog.Codec
	var texts []string
	for _, call := range calls {
		i := slices.IndexFunc(codecs, func(c codec) bool { return strings.EqualFold(c.name, call.Name) })
		if i < 0 {
			var names []string
			for _, c := range codecs {
				names = append(names, c.name)
			}
			return declared, at(call, sqlerr.New(sqlerr.UndefinedObject, "codec %q does not exist", call.Name).
				WithHint("The codecs are %s.", strings.Join(names, ", ")))
		}
		name := codecs[i].name
		var args []string
		for _, arg := range call.Args {
			literal, ok := arg.(*sql.Literal)
			if !ok || len(args) == codecs[i].maxArgs || literal.Kind != sql.Integer && name != "T64" {
				return declared, at(arg, sqlerr.New(sqlerr.InvalidParameterValue, "codec %s does not take this argument", name))
			}
			args = append(args, sql.Format(literal))
		}
		if name == "NONE" || name == "ZSTD" {
			declared.Method = name
		}
		if name == "ZSTD" && len(args) > 0 {
			if declared.Level, _ = strconv.Atoi(args[0]); declared.Level < 1 || declared.Level > maxZstdLevel {
				return declared, at(call, sqlerr.New(sqlerr.InvalidParameterValue, "the level of ZSTD must be from 1 to %d", maxZstdLevel))
			}
		}
		if len(args) > 0 {
			name += "(" + strings.Join(args, ", ") + ")"
		}
		texts = append(texts, name)
	}
	declared.Text = strings.Join(texts, ", ")
	return declared, nil
}
