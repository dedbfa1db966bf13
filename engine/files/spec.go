// Package files makes relations of the files that file(), url(), s3(), format() and COPY name, and files of rows.
//
// It joins a place from formats/source to a format from formats/registry. It checks no privilege
// and knows no session. A [Table] belongs to one statement, and is only read once that runs.
package files

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
)

// Spec is what a call of file(), url(), s3() or format() says.
type Spec struct {
	source.Location
	// Format and Fields are nil if they are left to the file.
	Format *formats.FileFormat
	Fields []column.Field
	// Pending says that some argument has no value yet.
	Pending bool
}

var functions = map[string]struct {
	kind  source.Kind
	usage string
}{
	"file":                 {source.Local, "file(path [, format [, structure [, compression]]])"},
	planner.FormatFunction: {source.Local, "format(format [, structure], data)"},
	"url":                  {source.URL, "url(url [, format [, structure [, compression]]] [, headers('name' = 'value', ...)])"},
	"s3":                   {source.S3, "s3(url [, NOSIGN | access_key_id, secret_access_key [, session_token]] [, format [, structure [, compression]]] [, headers(...)])"},
}

func isAuto(value string) bool { return value == "" || strings.EqualFold(value, "auto") }

func isFormat(arg planner.FileArgument) bool {
	_, err := registry.Named(arg.Value)
	return err == nil || strings.EqualFold(arg.Value, "auto")
}

// SpecOf reads a call. Its errors quote no argument of s3(), since a misplaced one may be a key.
func SpecOf(call *planner.FileCall) (spec Spec, err error) {
	args, err := namedArguments(call)
	if err != nil {
		return spec, err
	}
	spec.Location = source.Location{Kind: functions[call.Function].kind, Path: args["url"].Value, Compression: args["compression"].Value, Headers: http.Header{}}
	spec.Fields, spec.Pending = call.Fields, slices.ContainsFunc(call.Args, func(arg planner.FileArgument) bool { return arg.Pending })
	for _, header := range call.Headers {
		spec.Headers.Add(header[0], header[1])
	}
	if _, unsigned := args["nosign"]; unsigned {
		spec.Credentials = new(source.Credentials)
	} else if key, ok := args["access_key_id"]; ok {
		spec.Credentials = &source.Credentials{AccessKey: key.Value, Secret: args["secret_access_key"].Value, SessionToken: args["session_token"].Value}
	}
	if arg := args["format"]; !isAuto(arg.Value) {
		if spec.Format, err = registry.Named(arg.Value); err != nil && spec.Kind == source.S3 {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "unknown format").WithHint("%s", sqlerr.From(err).Hint)
		}
		if err != nil {
			return spec, at(arg, err)
		}
	}
	if arg := args["structure"]; !isAuto(arg.Value) {
		if spec.Fields, err = planner.Structure(arg.Value); err != nil {
			failure := sqlerr.New(sqlerr.From(err).Code, "invalid structure").WithHint("List the columns, as in 'id UInt64, name String'.")
			if strings.Contains(arg.Value, " ") { // which no key does
				failure.Message += ": " + err.Error()
			}
			return spec, at(arg, failure)
		}
	}
	return spec, nil
}

// namedArguments gives each argument its name.
func namedArguments(call *planner.FileCall) (map[string]planner.FileArgument, error) {
	misuse := sqlerr.New(sqlerr.UndefinedFunction, "wrong arguments for function %s", call.Function).WithHint("Write %s.", functions[call.Function].usage)
	positional := slices.DeleteFunc(slices.Clone(call.Args), func(arg planner.FileArgument) bool { return arg.Name != "" })
	known := []string{"url", "format", "structure", "compression"}
	byPosition := known
	if call.Function == planner.FormatFunction { // whose data comes last, and stands for the name
		if byPosition, known = []string{"format", "url"}, nil; len(positional) > 2 {
			byPosition = slices.Insert(byPosition, 1, "structure")
		}
	}
	if call.Function == "s3" {
		keys := []string{"access_key_id", "secret_access_key", "session_token"}
		if len(positional) > 1 && strings.EqualFold(positional[1].Value, "nosign") {
			byPosition = slices.Insert(known, 1, "nosign")
		} else if len(positional) > 2 {
			byPosition = slices.Insert(known, 1, keys[:countKeys(positional[1:])]...)
		}
		known = append(known, keys...)
	}
	if len(positional) > len(byPosition) || functions[call.Function].kind == source.Local && call.Headers != nil {
		return nil, misuse
	}
	args := map[string]planner.FileArgument{}
	for i, arg := range positional {
		args[byPosition[i]] = arg
	}
	for _, arg := range call.Args {
		if arg.Name == "" {
			continue
		}
		name := strings.ToLower(arg.Name)
		name = cmp.Or(map[string]string{"path": "url", "compression_method": "compression"}[name], name)
		if _, repeated := args[name]; repeated || !slices.Contains(known, name) {
			return nil, at(arg, misuse)
		}
		args[name] = arg
	}
	_, hasKey := args["access_key_id"]
	_, hasSecret := args["secret_access_key"]
	if _, hasURL := args["url"]; !hasURL || hasKey != hasSecret {
		return nil, misuse
	}
	return args, nil
}

// countKeys tells how many of the two or more arguments after an S3 URL are keys: 0, 2 or 3.
func countKeys(args []planner.FileArgument) int {
	// What stands before a structure is meant as a format, even if it is misspelt.
	formatAt := func(i int) bool {
		return i < len(args) && isFormat(args[i]) || i+1 < len(args) && strings.Contains(args[i+1].Value, " ")
	}
	switch {
	case formatAt(0):
		return 0
	case formatAt(2) || len(args) == 2:
		return 2
	}
	return 3
}

// at positions an error at an argument.
func at(arg planner.FileArgument, err error) error { return sqlerr.From(err).At(arg.Position()) }
