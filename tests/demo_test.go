package tests

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestDemoWorksFromPsql(t *testing.T) {
	psql, err := exec.LookPath("psql")
	if err != nil {
		t.Skip("psql is not installed")
	}
	s := launch(t, "demo")
	printedURL := regexp.MustCompile(`postgres://[^\s']+`)
	for !printedURL.MatchString(s.log.String()) {
		if len(s.exited) > 0 {
			t.Fatal("the demo ended without printing a URL")
		}
		time.Sleep(20 * time.Millisecond)
	}
	output, err := exec.Command(psql, "-XAt", printedURL.FindString(s.log.String()), "-c", "SELECT count(*) > 1000000 FROM events").CombinedOutput()
	if err != nil || strings.TrimSpace(string(output)) != "t" {
		t.Errorf("psql printed %q, error %v", output, err)
	}
}
