package tests

import (
	"os/exec"
	"strings"
	"testing"
)

func TestDemoWorksFromPsql(t *testing.T) {
	psql, err := exec.LookPath("psql")
	if err != nil {
		t.Skip("psql is not installed")
	}
	s := launch(t, "demo")
	output, err := exec.Command(psql, "-XAt", s.awaitLog(`postgres://[^\s']+`), "-c", "SELECT count(*) > 1000000 FROM events").CombinedOutput()
	if err != nil || strings.TrimSpace(string(output)) != "t" {
		t.Errorf("psql printed %q, error %v", output, err)
	}
}
