package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoad(t *testing.T) {
	t.Setenv(passwordVariable, "secret")
	t.Chdir(t.TempDir())
	url, _, stop := start(t, "serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(t.TempDir(), "data"))
	defer stop()
	t.Setenv("PGCH_URL", url)
	t.Setenv("PGPASSWORD", "secret")
	t.Setenv("PGCH_FORMAT", "Parquet") // which must not count

	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	io.WriteString(w, "name;ORDER_ID;note\nc;3;x\n")
	w.Close()
	for name, text := range map[string]string{
		"first.csv": "Order ID,Name\n1,a\n2,b\n", "it's.csv.gz": zipped.String(), "cut.csv.gz": zipped.String()[:zipped.Len()-5],
		"bare.tsv": "4\td\n", "rows.jsonl": `{"name": "e", "order_id": 5}`, "bad.csv": "order_id,name\n6,f\nseven,g\n",
		"late.jsonl": strings.Repeat(`{"a": 1}`+"\n", 25_000) + `{"a": 1, "b": 2}`,
		"empty.csv":  "order_id,name\n", "day=1/a.csv": "n\n1\n",
		"zero.csv": "order_id\n08\n", "other.csv": "id,name\n9,i\n", "words.csv": "city,country\nOslo,Norway\n", "day.csv": "day\n03/04/2024\n",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	stdin, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	io.WriteString(pipe, "order_id,name\n10,j\n")
	pipe.Close()
	defer func(original *os.File) { os.Stdin = original }(os.Stdin)
	os.Stdin = stdin

	for _, c := range []struct{ args, says string }{
		{"t first.csv bad.csv", "line 3, column order_id"},
		{"t first.csv it's.csv.gz", "CREATE TABLE t (\n    order_id Nullable(Int64),\n    name Nullable(String)\n)"},
		{"t bare.tsv rows.jsonl", "Loaded 2 rows"},
		{"t bare.tsv cut.csv.gz", "nothing was loaded"},
		{"t bare.tsv missing.csv", "no such file"},
		{"t zero.csv", "--lossy"},
		{"t zero.csv --lossy", "Loaded 1 row "},
		{"t other.csv", "--by-position"},
		{"t other.csv --header --by-position", "Loaded 1 row "},
		{"t rows.jsonl --delimiter ;", "does not apply"},
		{"t", "Loaded 1 row "},
		{"T empty.csv", "Loaded 0 rows"},
		{"keyed day=1/a.csv", "day is only in the names of folders"},
		{"t first.csv --url " + strings.Replace(url, "@", ":wrong@", 1), "Give the password in"},
		{"late late.jsonl", `has no column "b"`},
		{"words words.csv", "city Nullable(String)"},
		{"days day.csv", "--date-order"},
		{"days day.csv --date-order DMY", "day Nullable(Date)"},
	} {
		var out strings.Builder
		command, err := newParser(t.Context(), console{&out, &out}).Parse(strings.Fields("load --table " + c.args))
		if err == nil {
			err = command.Run()
		}
		if err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), c.says) {
			t.Errorf("%s says %q, not %q", c.args, &out, c.says)
		}
	}
	const want = "1a 2b 3c 4d 5e 8- 9i 10j"
	if got := ask(t, url, "SELECT string_agg(order_id || coalesce(name, '-'), ' ' ORDER BY order_id) FROM t"); got != want {
		t.Errorf("the table holds %s, not %s", got, want)
	}
}
