package tests

import (
	"flag"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

var screenshot = flag.String("screenshot", "", "a file for a picture of the demo's status page, taken by Chromium")

func (s *server) awaitLog(pattern string) string {
	for wanted := regexp.MustCompile(pattern); !wanted.MatchString(s.log.String()); time.Sleep(10 * time.Millisecond) {
		if len(s.exited) > 0 {
			s.t.Fatalf("the server ended without printing %s", pattern)
		}
	}
	return regexp.MustCompile(pattern).FindString(s.log.String())
}

func chromium(t *testing.T, args ...string) string {
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip("Chromium is not installed")
	}
	args = append([]string{"--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--virtual-time-budget=3000"}, args...)
	output, err := exec.CommandContext(t.Context(), "chromium", args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func TestStatusPage(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=document.title=6*7>`
	s := launch(t, "serve", "--data", t.TempDir(), "--http", "127.0.0.1:0")
	address := strings.TrimPrefix(s.awaitLog(`http://\S+`), "http://")
	admin := s.connect()
	execute(t, admin,
		`CREATE TABLE "`+markup+`" (n Int32) ENGINE = MergeTree ORDER BY n`,
		`CREATE MATERIALIZED VIEW inverses ENGINE = MergeTree ORDER BY n AS SELECT n, intDiv(1, n) AS inverse FROM "`+markup+`"`,
		`CREATE MATERIALIZED VIEW nightly REFRESH EVERY 1 DAY AS SELECT count(*) FROM inverses`,
		`CREATE USER guest PASSWORD 'guest' SETTINGS readonly = 1`)
	if _, err := admin.Exec(t.Context(), `INSERT INTO "`+markup+`" VALUES (0)`); err == nil {
		t.Fatal("the view did not fail")
	}
	sleeper := s.connect().PgConn()
	sleeping := sleeper.Exec(t.Context(), "SELECT pg_sleep(600), '</td>"+markup+"'")
	defer func() { sleeper.CancelRequest(t.Context()); sleeping.Close() }()

	escaped := "&lt;img src=x onerror=document.title=6*7&gt;"
	shown := []string{escaped, "&lt;/td&gt;" + escaped, "trigger view", "refresh: ", "division by zero"}
	for login, want := range map[string]int{"": 401, "postgres:wrong@": 401, "nobody:x@": 401, "guest:guest@": 200, "postgres:" + password + "@": 200} {
		response, err := http.Get("http://" + login + address)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); response.StatusCode != want || strings.Contains(string(body), markup) {
			t.Fatalf("%q: status %d\n%s", login, response.StatusCode, body)
		}
		for _, text := range shown {
			if strings.Contains(string(body), text) != strings.HasPrefix(login, "postgres:"+password) {
				t.Errorf("%q: is %q rightly shown or hidden?\n%s", login, text, body)
			}
		}
	}
	page := chromium(t, "--dump-dom", "http://postgres:"+password+"@"+address)
	if !strings.Contains(page, "<title>pgch status</title>") || !strings.Contains(page, shown[1]) || strings.Contains(page, "<img") || strings.Contains(page, "Not current") {
		t.Errorf("after a refresh, Chromium has:\n%s", page)
	}
}

func TestScreenshot(t *testing.T) {
	if *screenshot == "" {
		t.Skip("-screenshot names no file")
	}
	s := launch(t, "demo")
	url := s.awaitLog(`http://\S+`)
	time.Sleep(time.Second)
	if chromium(t, "--window-size=1240,900", "--hide-scrollbars", "--screenshot="+*screenshot, url); len(s.exited) > 0 {
		t.Error("the demo ended")
	}
	s.stop(syscall.SIGTERM)
}
