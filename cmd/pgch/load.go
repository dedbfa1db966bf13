package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/schollz/progressbar/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/delimited"
	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

type loadCommand struct {
	clientFlags
	Table string   `required:"" placeholder:"NAME" help:"The table to add rows to. If it is missing, it is created from the first file."`
	Files []string `arg:"" optional:"" name:"file" help:"Files to load. With none, or for -, standard input is read."`
	fileFlags
}

// loader sends files to one table, in one transaction. The server parses them.
type loader struct {
	*fileFlags
	console
	conn  *pgconn.PgConn
	table string // quoted
	// columns are the table's, or nil until it exists. Only their names are known.
	columns    []column.Field
	defaulted  []string // the columns that have a DEFAULT or an identity
	created    bool     // the table's types were inferred
	folderKeys []string // those that have had their note
	bar        *progressbar.ProgressBar
}

func (cmd *loadCommand) Run(ctx context.Context, c console) (err error) {
	names := cmd.Files
	if len(names) == 0 {
		if isTerminal(os.Stdin) {
			return errors.New("name the files to load, or pipe one in")
		}
		names = []string{"-"}
	}
	l := &loader{fileFlags: &cmd.fileFlags, console: c, table: quoteNames(strings.Split(cmd.Table, "."), ".")}
	l.bar = c.progressBar(totalSize(names), progressbar.OptionShowBytes(true))
	l.conn, err = cmd.dial(ctx, func(n *pgconn.Notice) { l.note("%s", strings.TrimSpace(n.Message+"\n"+n.Hint)) })
	if err != nil {
		return err
	}
	defer l.conn.Close(ctx) // which rolls back what is not committed

	rows, err := l.loadAll(ctx, names)
	l.bar.Clear()
	if err != nil {
		return fmt.Errorf("nothing was loaded: %w", err)
	}
	if _, err := l.exec(ctx, "COMMIT"); err != nil {
		return explain(err, l.table)
	}
	noun := "rows"
	if rows == 1 {
		noun = "row"
	}
	_, err = fmt.Fprintf(c.out, "Loaded %d %s into %s.\n", rows, noun, l.table)
	return err
}

func (l *loader) exec(ctx context.Context, statement string) (*pgconn.Result, error) {
	result := l.conn.ExecParams(ctx, statement, nil, nil, nil, nil).Read()
	return result, result.Err
}

func (l *loader) loadAll(ctx context.Context, names []string) (total int64, err error) {
	if err := l.describeTable(ctx); err != nil {
		return 0, explain(err, l.table)
	}
	if l.columns != nil && l.Types != "" {
		return 0, fmt.Errorf("--types is for a new table, and %s exists", l.table)
	}
	if _, err := l.exec(ctx, "BEGIN"); err != nil {
		return 0, explain(err, l.table)
	}
	for _, name := range names {
		in, err := openInput(name, l.Compression)
		if err != nil {
			return 0, err
		}
		rows, err := l.load(ctx, in)
		in.close()
		if err != nil {
			return 0, explain(err, in.name)
		}
		total += rows
	}
	return total, nil
}

func (l *loader) describeTable(ctx context.Context) error {
	description, err := l.conn.Prepare(ctx, "", "SELECT * FROM "+l.table, nil)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == string(sqlerr.UndefinedTable) {
		return nil
	}
	if err != nil || len(description.Fields) == 0 {
		return err
	}
	for _, field := range description.Fields {
		l.columns = append(l.columns, column.Field{Name: field.Name})
	}
	// By OID, since a query finds a name in any letter case and regclass does not.
	defaults, err := l.exec(ctx, fmt.Sprintf("SELECT attname FROM pg_attribute WHERE attrelid = %d AND (atthasdef OR attidentity <> '')", description.Fields[0].TableOID))
	for _, row := range defaults.Rows {
		l.defaulted = append(l.defaulted, string(row[0]))
	}
	return err
}

func (l *loader) load(ctx context.Context, in *input) (rows int64, err error) {
	format, err := l.formatOf(ctx, in)
	if err != nil {
		return 0, err
	}
	settings, err := l.settings(format)
	if err != nil {
		return 0, err
	}
	fields, err := l.infer(ctx, in, format, settings)
	if err != nil {
		return 0, err
	}
	// Among words a header does not stand out, but most files have one, and the new table shows the guess.
	if l.columns == nil && l.Header == nil && isDelimited(format) && !areNamed(fields) &&
		!slices.ContainsFunc(fields, func(f column.Field) bool { return !f.Type.IsText() }) {
		format = withNames(format)
		if fields, err = l.infer(ctx, in, format, settings); err != nil {
			return 0, err
		}
	}
	if l.columns == nil {
		if err := l.createTable(ctx, fields, format); err != nil {
			return 0, err
		}
	}
	l.noteFolderKeys(in, fields)
	columns, err := l.columnsFor(in, fields, format)
	if err != nil {
		return 0, err
	}
	if _, given := settings[formats.SkipUnknownSetting]; l.created && !given && len(fields) <= len(columns) {
		settings[formats.SkipUnknownSetting] = "0" // or a key that inference did not meet would be lost without a note
	}
	options := []string{"FILE " + quoteString(in.name), "FORMAT " + quoteString(format.Name)}
	if in.compression != "" {
		options = append(options, "COMPRESSION "+quoteString(in.compression))
	}
	for name, value := range settings {
		options = append(options, name+" "+quoteString(value))
	}
	data, err := in.rewind(false)
	if err != nil {
		return 0, err
	}
	tag, err := l.conn.CopyFrom(ctx, io.TeeReader(data, l.bar),
		fmt.Sprintf("COPY %s (%s) FROM STDIN (%s)", l.table, quoteNames(columns, ", "), strings.Join(options, ", ")))
	return tag.RowsAffected(), err
}

func (l *loader) formatOf(ctx context.Context, in *input) (format *formats.FileFormat, err error) {
	if l.Format != "" {
		format, err = registry.Named(l.Format)
	} else if file, failure := in.preview(); failure != nil {
		err = failure
	} else {
		format, err = registry.Detect(ctx, file)
	}
	if err == nil && l.Header != nil && *l.Header {
		format = withNames(format)
	}
	return format, err
}

// infer returns a file's columns. For a table that exists, only their names matter.
func (l *loader) infer(ctx context.Context, in *input, format *formats.FileFormat, settings map[string]string) ([]column.Field, error) {
	if l.columns != nil && isDelimited(format) {
		var hints []string
		for _, c := range l.columns {
			hints = append(hints, sql.QuoteName(c.Name)+" String")
		}
		settings = maps.Clone(settings)
		settings["schema_inference_hints"] = strings.Join(hints, ", ")
	}
	file, err := in.preview()
	if err != nil {
		return nil, err
	}
	return format.Infer(ctx, file, formats.Settings{ParseType: planner.TypeNamed, NamesOnly: l.columns != nil, Lookup: func(name string) (string, bool) {
		value, given := settings[name]
		return value, given
	}})
}

// areNamed reports whether a file's columns have names, and not those given for want of a header.
func areNamed(fields []column.Field) bool {
	for i, field := range fields {
		if field.Name != fmt.Sprintf("c%d", i+1) {
			return true
		}
	}
	return false
}

func (l *loader) createTable(ctx context.Context, fields []column.Field, format *formats.FileFormat) error {
	var definitions []string
	for _, field := range fields {
		// A header is prose: Order ID becomes order_id, which needs no quotes.
		name := strings.Join(strings.Fields(strings.ToLower(field.Name)), "_")
		isTaken := func(f column.Field) bool { return f.Name == name }
		if !isDelimited(format) || slices.ContainsFunc(fields, isTaken) || slices.ContainsFunc(l.columns, isTaken) {
			name = field.Name
		}
		l.columns = append(l.columns, column.Field{Name: name})
		definitions = append(definitions, fmt.Sprintf("    %s %s", sql.QuoteName(name), field.Type))
	}
	ddl := fmt.Sprintf("CREATE TABLE %s (\n%s\n) ENGINE = MergeTree ORDER BY tuple()", l.table, strings.Join(definitions, ",\n"))
	fmt.Fprintf(l.out, "%s;\n", ddl)
	l.created = true
	_, err := l.exec(ctx, ddl)
	return err
}

// columnsFor returns the table's columns to read from a file, and tells of any that only one of the two has.
func (l *loader) columnsFor(in *input, fields []column.Field, format *formats.FileFormat) (columns []string, err error) {
	names := fieldNames(fields)
	if l.ByPosition || isDelimited(format) && !areNamed(fields) {
		if !l.ByPosition && l.Header == nil {
			l.note("%s: found no header, so the first line is a row and columns go by position", in.name)
		}
		return fieldNames(l.columns), nil
	}
	var absent []string
	matched := make([]bool, len(names))
	for i, place := range delimited.Match(l.columns, names) {
		switch name := l.columns[i].Name; {
		case place >= 0 && (isDelimited(format) || strings.EqualFold(name, names[place])):
			columns, matched[place] = append(columns, name), true
		case format.Text && !isDelimited(format):
			columns = append(columns, name) // a later object may have the key
			fallthrough
		default:
			absent = append(absent, name)
		}
	}
	var unknown []string
	for place, name := range names {
		if !matched[place] {
			unknown = append(unknown, name)
		}
	}
	missing, extra := strings.Join(absent, ", "), strings.Join(unknown, ", ")
	switch {
	case unknown != nil && (len(absent) == len(l.columns) || slices.ContainsFunc(absent, func(name string) bool { return !slices.Contains(l.defaulted, name) })):
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "the file lacks the table's %s, and the table lacks the file's %s", missing, extra).
			WithHint("Make the names agree or, for CSV and TSV, pass --header --by-position.")
	case unknown != nil:
		l.note("%s: passing over %s, which the table lacks", in.name, extra)
	}
	if absent != nil {
		l.note("%s: using the default for %s, which the file lacks", in.name, missing)
	}
	return columns, nil
}

// noteFolderKeys tells of a column that is only in a file's path, where Spark and pyarrow put a partition's key.
func (l *loader) noteFolderKeys(in *input, fields []column.Field) {
	for folder := range strings.SplitSeq(filepath.Dir(in.name), "/") {
		if key, _, ok := strings.Cut(folder, "="); ok && !slices.Contains(l.folderKeys, key) && !slices.Contains(fieldNames(fields), key) {
			l.folderKeys = append(l.folderKeys, key)
			l.note("%s is only in the names of folders, such as %s, and is not loaded; file() can read it from _path", key, folder)
		}
	}
}

func (l *loader) note(format string, args ...any) {
	l.bar.Clear()
	fmt.Fprintf(l.err, "pgch: note: "+format+"\n", args...)
}

func fieldNames(fields []column.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}
