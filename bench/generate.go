//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// generate has ClickHouse write each table's rows to a CSV file, unless the cache has it.
// A generator may call unit(n, salt) for a number in [0, 1) and pick(list, n) for an element.
func (b *bench) generate(w *workload) error {
	e, err := b.start("clickhouse", "")
	if err != nil {
		return err
	}
	defer e.close()
	datasets := filepath.Join(b.cache, "node_modules/vega-datasets/data")
	if err := e.exec(
		fmt.Sprintf("CREATE FUNCTION unit AS (n, salt) -> cityHash64(n, salt, %d) %% 1000000007 / 1000000007", b.seed),
		fmt.Sprintf("CREATE FUNCTION pick AS (list, n) -> list[1 + cityHash64(n, %d) %% length(list)]", b.seed),
	); err != nil {
		return err
	}
	words := fmt.Sprintf("(SELECT arraySort(groupUniqArray(replaceAll(assumeNotNull(city), ' ', '_'))) FROM file(%s, CSVWithNames))", quote(datasets+"/zipcodes.csv"))
	for _, t := range w.tables {
		rows := strings.NewReplacer("{words}", words, "{rows}", strconv.Itoa(t.rows), "{seed}", strconv.Itoa(b.seed), "{datasets}", datasets).Replace(t.generate)
		t.csv = filepath.Join(b.cache, fmt.Sprintf("%s-%.4x.csv", t.name, sha256.Sum256(fmt.Append(nil, t.create, rows, b.seed))))
		if err := describe(e, t); err != nil {
			return err
		}
		if _, err := os.Stat(t.csv); err == nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "generating %s\n", t.csv)
		if err := e.exec(fmt.Sprintf("INSERT INTO FUNCTION file(%s, CSV, '%s') SETTINGS engine_file_truncate_on_insert = 1, format_csv_null_representation = '' %s",
			quote(t.csv+".partial"), t.listColumns("NAME TYPE"), rows)); err != nil {
			return err
		}
		if err := os.Rename(t.csv+".partial", t.csv); err != nil {
			return err
		}
	}
	return nil
}

func describe(e *engine, t *table) error {
	if err := e.exec(t.create); err != nil {
		return err
	}
	columns, err := e.query("SELECT name, type FROM system.columns WHERE database = currentDatabase() AND table = " + quote(t.name) + " ORDER BY position")
	if err != nil {
		return err
	}
	t.columns = columns.rows
	t.key, err = e.value("SELECT sorting_key FROM system.tables WHERE database = currentDatabase() AND name = " + quote(t.name))
	return err
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// inserts returns statements that each insert some of the table's first rows.
func (t *table) inserts(rowsEach int) (statements []string, err error) {
	file, err := os.Open(t.csv)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head := make([]byte, 16<<20)
	n, err := file.Read(head)
	lines := strings.Split(strings.NewReplacer("'", "''", `"`, "'").Replace(string(head[:n])), "\n")
	for ; len(lines) > rowsEach; lines = lines[rowsEach:] {
		statements = append(statements, "INSERT INTO "+t.name+" VALUES ("+strings.Join(lines[:rowsEach], "),(")+")")
	}
	return statements, err
}
