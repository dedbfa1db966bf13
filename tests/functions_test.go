package tests

import (
	"crypto/sha256"
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

var clickHouseCommand = flag.String("clickhouse", "",
	`a command that runs SQL from its standard input on ClickHouse and prints rows with tabs, such as "clickhouse local --ignore-error": compare functions with it, and record its answers`)

// trial is a line of a file under functions/: an expression, and what ClickHouse made of it.
type trial struct {
	line int
	expr string
	// anyType is set by a leading "~", for a result whose type differs by design.
	anyType     bool
	typ, digest string
}

// answer is an expression's type, and its text for each row of the inputs.
type answer struct {
	typ    string
	values []string
}

// TestFunctions computes each expression under functions/ over generated inputs, and
// compares type and values with ClickHouse's. README.md here describes the format.
func TestFunctions(t *testing.T) {
	for _, file := range functionFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			lines, trials, inputs := readTrials(t, file)
			setup := inputs.statements()
			var theirs map[int]*answer
			if *clickHouseCommand != "" {
				theirs = recordAnswers(t, file, lines, setup, trials)
			}
			conn := startServer(t).connect()
			execute(t, conn, append([]string{"SET dialect = 'clickhouse'"}, setup...)...)
			for _, c := range trials {
				if err := c.check(t, conn.PgConn(), theirs[c.line], inputs); err != nil {
					t.Errorf("%s:%d: %s: %v", file, c.line+1, c.expr, err)
				}
			}
		})
	}
}

func functionFiles(t *testing.T) []string {
	files, err := filepath.Glob("functions/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no functions: %v", err)
	}
	return files
}

func readTrials(t *testing.T, file string) (lines []string, trials []*trial, inputs inputTable) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	lines = strings.Split(string(text), "\n")
	var own []input
	for i, line := range lines {
		if definition, ok := strings.CutPrefix(line, "input "); ok {
			own = append(own, listedInput(definition))
		} else if line != "" && line[0] != '#' {
			fields := append(strings.Split(line, "\t"), "", "")
			c := &trial{line: i, typ: fields[1], digest: fields[2]}
			c.expr, c.anyType = strings.CutPrefix(fields[0], "~ ")
			trials = append(trials, c)
			inputs.add(c.expr, own)
		}
	}
	return lines, trials, inputs
}

func (c *trial) query() string {
	return fmt.Sprintf("SELECT 'line', %d, hex(toTypeName(result)), coalesce(hex(toString(result)), 'NULL') FROM (SELECT id, %s AS result FROM inputs) ORDER BY id", c.line, c.expr)
}

// recordAnswers asks ClickHouse, and writes its answers into the trials and their file.
func recordAnswers(t *testing.T, file string, lines, setup []string, trials []*trial) map[int]*answer {
	script := strings.Join(setup, ";\n") + ";\n"
	for _, c := range trials {
		script += c.query() + ";\n"
	}
	words := strings.Fields(*clickHouseCommand)
	command := exec.Command(words[0], words[1:]...)
	command.Stdin = strings.NewReader(script)
	output, _ := command.CombinedOutput() // a query that fails shows as a missing answer
	answers := map[int]*answer{}
	for row := range strings.SplitSeq(string(output), "\n") {
		if fields := strings.Split(row, "\t"); len(fields) == 4 && fields[0] == "line" {
			line, _ := strconv.Atoi(fields[1])
			if answers[line] == nil {
				answers[line] = new(answer)
			}
			answers[line].add(fields[2], fields[3])
		} else if strings.Contains(row, "Exception") {
			t.Logf("ClickHouse: %.300s", row)
		}
	}
	for _, c := range trials {
		lines[c.line], _, _ = strings.Cut(lines[c.line], "\t")
		if c.typ, c.digest = "", ""; answers[c.line] != nil {
			c.typ, c.digest = answers[c.line].typ, answers[c.line].digest()
			lines[c.line] += "\t" + c.typ + "\t" + c.digest
		}
	}
	if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	return answers
}

func (c *trial) check(t *testing.T, conn *pgconn.PgConn, theirs *answer, inputs inputTable) error {
	if c.digest == "" {
		return fmt.Errorf("no answer of ClickHouse's is recorded")
	}
	result := conn.ExecParams(t.Context(), c.query(), nil, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	var ours answer
	for _, row := range result.Rows {
		ours.add(string(row[2]), string(row[3]))
	}
	switch {
	case !c.anyType && ours.typ != c.typ:
		return fmt.Errorf("the type is %s, want %s", ours.typ, c.typ)
	case ours.digest() == c.digest:
		return nil
	case theirs == nil || len(theirs.values) != len(ours.values):
		return fmt.Errorf("the values are not ClickHouse's; -clickhouse shows them")
	}
	var differences []string
	for row, want := range theirs.values {
		if got := ours.values[row]; got != want {
			differences = append(differences, fmt.Sprintf("\n\t%s: got %.200q, want %.200q", inputs.describe(c.expr, row), got, want))
		}
	}
	return fmt.Errorf("%d rows differ%s", len(differences), strings.Join(differences[:min(len(differences), 3)], ""))
}

var (
	lowCardinality = regexp.MustCompile(`LowCardinality\((String|Nullable\(String\))\)`)
	layout         = regexp.MustCompile(`([(,])\n\s*`)
	fraction       = regexp.MustCompile(`\d+\.\d+(e[+-]?\d+)?|\d+e[+-]?\d+|\d{13,}`)
	truthValue     = regexp.MustCompile(`\b(true|false)\b`)
)

// add takes a row's type and value in hexadecimal. A boolean counts as a UInt8,
// and a float by the digits that every correct library agrees on.
func (a *answer) add(hexType, hexValue string) {
	typ, _ := hex.DecodeString(hexType)
	value := hexValue
	if decoded, err := hex.DecodeString(hexValue); err == nil {
		value = "=" + string(decoded)
	}
	a.typ = layout.ReplaceAllStringFunc(lowCardinality.ReplaceAllString(string(typ), "$1"), func(s string) string {
		return strings.Replace(s[:1], ",", ", ", 1)
	})
	if strings.Contains(a.typ, "Bool") {
		a.typ = strings.ReplaceAll(a.typ, "Bool", "UInt8")
		value = truthValue.ReplaceAllStringFunc(value, func(word string) string { return map[string]string{"true": "1", "false": "0"}[word] })
	}
	if digits := 10; strings.Contains(a.typ, "Float") {
		if strings.Contains(a.typ, "Float32") {
			digits = 5
		}
		value = fraction.ReplaceAllStringFunc(value, func(number string) string {
			x, _ := strconv.ParseFloat(number, 64)
			x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
			return strconv.FormatFloat(x, 'f', -1, 64)
		})
	}
	a.values = append(a.values, value)
}

func (a *answer) digest() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", a.values))
	return hex.EncodeToString(sum[:6])
}
