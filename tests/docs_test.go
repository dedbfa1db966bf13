package tests

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

var (
	sqlExample = regexp.MustCompile("(?ms)^```sql\n(.*?)^```")
	// A heading in testdata/examples.sql stands over what a page's nth example takes for granted.
	setupHeading = regexp.MustCompile(`(?m)^-- (\S+\.md \d+)$`)
	remoteHost   = regexp.MustCompile(`\w+://[^/']+`)
	copyFromPipe = regexp.MustCompile(`(?m)^COPY .* FROM STDIN.*$`)
)

func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../docs/*/*.md", "../docs/*/*.md", "README.md"} {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			texts[name] = readFile(t, name)
		}
	}
	return texts
}

func readFile(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestManualExamplesRun runs each page's SQL in order, on a server of its own. Every URL leads to a bucket in this process.
func TestManualExamplesRun(t *testing.T) {
	t.Parallel()
	setups, text := map[string]string{}, readFile(t, "testdata/examples.sql")
	for i, heading := range setupHeading.FindAllStringSubmatch(text, -1) {
		setups[heading[1]] = setupHeading.Split(text, -1)[i+1]
	}
	bucket := httptest.NewServer(gofakes3.New(s3mem.New(), gofakes3.WithAutoBucket(true)).Server())
	defer bucket.Close()
	for name, page := range pages(t) {
		if !sqlExample.MatchString(page) {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			s := launch(t, "serve", "--data", t.TempDir(), "--files", t.TempDir())
			s.await()
			conn := s.connect()
			for i, example := range sqlExample.FindAllStringSubmatch(page, -1) {
				key := fmt.Sprint(filepath.Base(name), " ", i+1)
				script := remoteHost.ReplaceAllString(setups[key]+example[1], bucket.URL+"/examples")
				delete(setups, key)
				for _, statement := range strings.SplitAfter(regexp.MustCompile(`(?m); +--.*$`).ReplaceAllString(script, ";"), ";\n") {
					if !copyFromPipe.MatchString(statement) {
						execute(t, conn, statement)
					} else if _, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(""), statement); err != nil {
						t.Fatalf("%s: %v", statement, err)
					}
				}
			}
		})
	}
	for key := range setups {
		t.Errorf("the example %s did not run", key)
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	link, heading, punctuation := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for name, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(regexp.MustCompile("`[^`\n]*`").ReplaceAllString(page, ""), -1) {
			target := name
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(name), match[1])
			}
			_, err := os.Stat(target)
			found := err == nil && match[2] == ""
			if err == nil && !found {
				for _, h := range heading.FindAllStringSubmatch(readFile(t, target), -1) {
					found = found || strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(h[1], "")), " ", "-") == match[2]
				}
			}
			if !found {
				t.Errorf("%s: %s", name, match[0])
			}
		}
	}
}

// Each block of Go is from the file that was named last before it.
func TestContributingQuotesRealCode(t *testing.T) {
	t.Parallel()
	pathOrCode := regexp.MustCompile("(?s)```go\n(.*?)```|`(\\w+/[\\w./]+)`")
	squeezed := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var path string
	for _, match := range pathOrCode.FindAllStringSubmatch(readFile(t, "../CONTRIBUTING.md"), -1) {
		if code := match[1]; code == "" {
			path = filepath.Join("..", match[2])
			if _, err := os.Stat(path); err != nil {
				t.Error(err)
			}
		} else if !strings.Contains(squeezed(readFile(t, path)), squeezed(code)) {
			t.Errorf("%s does not have:\n%s", path, code)
		}
	}
}
