//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// workload is a file of sections, each under a line "-- KIND title":
//
//	table NAME ROWS   a CREATE TABLE
//	like WORKLOAD     the tables of another file in the folder
//	generate          ClickHouse's query for the rows of the table above
//	query TITLE       a query. A title that ends in ~ is approximate, and one in ? has only its rows counted
//	on ENGINE         the query above, as that engine spells it
//	views             statements that put views on the first table
//	dashboard TITLE   a query of those views
//	stream            a query that counts, through the views, the rows inserted
type workload struct {
	name               string
	tables             []*table
	queries, dashboard []*query
	views, counter     string
}

type table struct {
	name, create, generate string
	rows                   int
	// These are known once the rows have been generated.
	csv, key string
	columns  [][]string // a name and a type
}

type query struct {
	title string
	// spellings has the text by engine, and under "" for the others.
	spellings map[string]string
}

func (q *query) on(engine string) string { return cmp.Or(q.spellings[engine], q.spellings[""]) }

// readWorkloads takes names in workloads/ or files, and reads all of that folder if there are none.
func readWorkloads(names []string, scale float64) (all []*workload, err error) {
	if len(names) == 0 {
		if names, _ = filepath.Glob("workloads/*.sql"); len(names) == 0 {
			return nil, fmt.Errorf("no workloads here: run in the folder bench")
		}
	}
	for _, name := range names {
		if filepath.Ext(name) == "" {
			name = filepath.Join("workloads", name+".sql")
		}
		w, err := readWorkload(name, scale)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, w)
	}
	return all, nil
}

var heading = regexp.MustCompile(`(?m)^-- (table|like|generate|query|on|views|dashboard|stream)\b ?(.*)$`)

func readWorkload(path string, scale float64) (*workload, error) {
	bytes, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := string(bytes)
	w, bodies := &workload{name: strings.TrimSuffix(filepath.Base(path), ".sql")}, heading.Split(text, -1)[1:]
	var last *query
	for i, match := range heading.FindAllStringSubmatch(text, -1) {
		switch kind, title, body := match[1], match[2], strings.TrimSpace(bodies[i]); {
		case kind == "table":
			name, count, _ := strings.Cut(title, " ")
			rows, err := strconv.Atoi(count)
			if err != nil {
				return nil, fmt.Errorf("the rows of table %s: %w", name, err)
			}
			w.tables = append(w.tables, &table{name: name, create: body, rows: int(float64(rows)*scale + 0.5)})
		case kind == "like":
			other, err := readWorkload(filepath.Join(filepath.Dir(path), title+".sql"), scale)
			if err != nil {
				return nil, err
			}
			w.tables = append(w.tables, other.tables...)
		case kind == "generate" && len(w.tables) > 0:
			w.tables[len(w.tables)-1].generate = body
		case kind == "query":
			last = &query{title, map[string]string{"": body}}
			w.queries = append(w.queries, last)
		case kind == "dashboard":
			last = &query{title, map[string]string{"": body}}
			w.dashboard = append(w.dashboard, last)
		case kind == "on" && last != nil:
			last.spellings[title] = body
		case kind == "views":
			w.views = body
		case kind == "stream":
			w.counter = body
		default:
			return nil, fmt.Errorf("%q has nothing above it", match[0])
		}
	}
	if len(w.tables) == 0 {
		return nil, fmt.Errorf("there is no table")
	}
	return w, nil
}

var standardTypes = map[string]string{
	"DateTime": "timestamp", "UInt64": "bigint", "Int64": "bigint", "UInt32": "bigint", "Int32": "int", "UInt16": "int",
	"Int16": "smallint", "UInt8": "smallint", "Float64": "float8", "String": "text",
}

var typeWrapper = regexp.MustCompile(`^(?:Nullable|LowCardinality)\((.*)\)$`)

func standardType(name string) string {
	name = typeWrapper.ReplaceAllString(name, "$1")
	return cmp.Or(standardTypes[name], name)
}

// listColumns joins a text for each column, from its name, its type and its type in standard SQL.
func (t *table) listColumns(format string) string {
	list := make([]string, len(t.columns))
	for i, c := range t.columns {
		list[i] = strings.NewReplacer("NAME", c[0], "TYPE", c[1], "STANDARD", standardType(c[1])).Replace(format)
	}
	return strings.Join(list, ", ")
}

func (t *table) createOn(e *engine) string {
	if e.hasMergeTree() {
		return t.create
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", t.name, t.listColumns("NAME STANDARD"))
}
