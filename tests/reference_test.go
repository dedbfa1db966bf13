package tests

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgch/pgch/planner"
)

var update = flag.Bool("update", false, "write docs/functions.md in place of checking it")

const referencePath = "../docs/functions.md"

// entry is a row of system.functions.
type entry struct{ Name, AliasTo, Category, Syntax, Description, Example, Answer string }

func listFunctions(t *testing.T) []entry {
	rows, _ := startServer(t).connect().Query(t.Context(),
		"SELECT name, alias_to, categories, syntax, description, examples, example_result FROM system.functions")
	entries, err := pgx.CollectRows(rows, pgx.RowToStructByPos[entry])
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

// lackedTypes finds the functions for types that pgch does not have.
var lackedTypes = regexp.MustCompile(`UInt128|Int256|Decimal256|BFloat16|^toTime64|^dynamic|^isDynamic|^JSON(All|Dynamic|SharedData)`)

// clickHouseFunctions returns ClickHouse's functions by category, without those for lacked types.
func clickHouseFunctions(t *testing.T) map[string][]string {
	text, err := os.ReadFile("functions/clickhouse.tsv")
	if err != nil {
		t.Fatal(err)
	}
	categories := map[string][]string{}
	for line := range strings.SplitSeq(string(text), "\n") {
		if category, names, ok := strings.Cut(line, "\t"); ok {
			categories[category] = slices.DeleteFunc(strings.Fields(names), lackedTypes.MatchString)
		}
	}
	return categories
}

func lacks(entries []entry) func(name string) bool {
	known := map[string]bool{"cast": true} // it is syntax
	for _, e := range entries {
		known[strings.ToLower(e.Name)] = true
	}
	return func(name string) bool { return !known[strings.ToLower(name)] }
}

func TestEachOfClickHousesFunctionsIsCompared(t *testing.T) {
	t.Parallel()
	called := map[string]bool{}
	for _, file := range functionFiles(t) {
		_, trials, _ := readTrials(t, file)
		for _, c := range trials {
			for _, word := range identifier.FindAllString(c.expr, -1) {
				called[strings.ToLower(word)] = true
			}
		}
	}
	lacked := lacks(listFunctions(t))
	for category, names := range clickHouseFunctions(t) {
		uncompared := slices.DeleteFunc(names, func(name string) bool { return lacked(name) || called[strings.ToLower(name)+"("] })
		if len(uncompared) > 0 {
			t.Errorf("%s: no file under functions/ calls %s", category, strings.Join(uncompared, ", "))
		}
	}
}

func TestTheExamplesOfFormsHold(t *testing.T) {
	t.Parallel()
	conn := startServer(t).connect().PgConn()
	for _, f := range planner.Forms() {
		r := record{words: []string{"query"}, sql: "SELECT " + f.Example, rows: strings.Split(f.Answer, ",")}
		if f.Category == "Window" {
			r.sql += " FROM (VALUES (1), (2), (2), (7)) AS t(x)"
		}
		if err := r.check(r.run(t.Context(), conn, false), "none"); err != nil {
			t.Errorf("%s: %v", f.Example, err)
		}
	}
}

func TestTheFunctionReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	want := reference(listFunctions(t), clickHouseFunctions(t))
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePath); err != nil || string(got) != want {
		t.Errorf("docs/functions.md is out of date (%v): run go test ./tests -run Reference -update", err)
	}
}

const referenceHead = `# Functions

<!-- Generated from the function registries by: go test ./tests -run Reference -update -->

Names ignore case, and ` + "`system.functions`" + ` has the same entries. Each example runs as a test, in the default dialect. That of an
aggregate or a window function is over the rows x = 1, 2, 2, 7. [SQL](sql.md) covers operators, combinators and what the
dialect changes. The [last section](#missing-from-clickhouse) names the functions of ClickHouse that pgch lacks.
`

func reference(entries []entry, theirs map[string][]string) string {
	byCategory, aliases := map[string][]entry{}, map[string][]string{}
	for _, e := range entries {
		if e.AliasTo != "" {
			aliases[e.AliasTo] = append(aliases[e.AliasTo], code(e.Name))
		} else {
			byCategory[e.Category] = append(byCategory[e.Category], e)
		}
	}
	var page strings.Builder
	page.WriteString(referenceHead)
	for _, category := range slices.Sorted(maps.Keys(byCategory)) {
		fmt.Fprintf(&page, "\n## %s\n\n| Function | Description | Example |\n|---|---|---|\n", category)
		for _, e := range byCategory[category] {
			description, example := strings.ReplaceAll(e.Description, "|", `\|`), ""
			if also := aliases[e.Name]; also != nil {
				description += " Also " + strings.Join(also, ", ") + "."
			}
			if e.Example != "" {
				example = code(e.Example) + " → " + code(e.Answer)
			}
			fmt.Fprintf(&page, "| %s | %s | %s |\n", code(e.Syntax), description, example)
		}
	}
	var table strings.Builder
	have, all, lacked := 0, 0, lacks(entries)
	for _, category := range slices.Sorted(maps.Keys(theirs)) {
		names := theirs[category]
		missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !lacked(name) })
		have, all = have+len(names)-len(missing), all+len(names)
		fmt.Fprintf(&table, "| %s | %d of %d | %s |\n", category, len(names)-len(missing), len(names), strings.Join(missing, ", "))
	}
	fmt.Fprintf(&page, `
## Missing from ClickHouse

pgch has %d of the %d functions that ClickHouse 26.7 lists in these categories, each compared with it on generated
inputs. The count leaves out those for UInt128, the 256-bit types, BFloat16, Time64, Dynamic and ClickHouse's JSON type.
Of its other categories, such as Geo and Encryption, pgch has only what this page lists.

| Category | pgch has | Missing |
|---|---|---|
%s`, have, all, table.String())
	return page.String()
}

// code prints a text as code in a table's cell.
func code(text string) string {
	if text == "" {
		return "(empty)"
	}
	text = strings.NewReplacer("|", `\|`, "\n", `\n`, "\t", `\t`, "\x00", `\0`).Replace(text)
	if strings.Contains(text, "`") {
		return "`` " + text + " ``"
	}
	return "`" + text + "`"
}
