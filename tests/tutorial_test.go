package tests

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// TestTutorialRunsAsWritten types each block of the tutorial into bash or psql. Only the ports and go install differ.
func TestTutorialRunsAsWritten(t *testing.T) {
	if _, err := exec.LookPath("psql"); err != nil {
		t.Skip("psql is not installed")
	}
	t.Parallel()
	dir := t.TempDir()
	prelude := "unset ${!PG@}; export PSQLRC=/dev/null PGCH_LISTEN=127.0.0.1:0 PATH=" + filepath.Dir(binary) + ":$PATH\n"
	shell := func(script string) *exec.Cmd {
		command := exec.Command("bash", "-ec", prelude+script)
		command.Dir = dir
		return command
	}
	var transcript strings.Builder
	var port string // of the server that started last
	for _, block := range regexp.MustCompile("(?ms)^```(sh|sql)\n(.*?)^```").FindAllStringSubmatch(readFile(t, "../docs/tutorial.md"), -1) {
		script := strings.TrimPrefix(block[2], "go install ./cmd/pgch\n")
		if strings.Contains(script, "pgch serve") {
			port = serveInBackground(t, shell(regexp.MustCompile(`:\d+`).ReplaceAllString(strings.Replace(script, "pgch serve", "exec pgch serve", 1), ":0")))
			prelude += "export PGCH_URL=postgres://postgres@127.0.0.1:" + port + "/postgres\n"
			continue
		}
		if block[1] == "sql" {
			script = "psql -v ON_ERROR_STOP=1 <<'END'\n" + script + "END\n"
		} else {
			script = strings.NewReplacer("5433", port, "5434", port).Replace(script)
		}
		output, err := shell(script).CombinedOutput()
		if err != nil {
			t.Fatalf("%s%v\n%s", script, err, output)
		}
		transcript.Write(output)
		prelude += regexp.MustCompile(`(?m)^export .*\n`).FindString(script)
	}
	// The last is the sum of every order's amount, those that have expired included.
	for _, want := range []string{"Loaded 1000000 rows into orders", "Scan view daily", "Restored backup", " 44955000.00\n"} {
		if !strings.Contains(transcript.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &transcript)
		}
	}
}

// serveInBackground starts a server that runs until the test ends, and returns its port.
func serveInBackground(t *testing.T, command *exec.Cmd) (port string) {
	var log lockedBuffer
	command.Stderr = &log
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		command.Process.Signal(syscall.SIGTERM)
		command.Wait()
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if ready := regexp.MustCompile(`is ready.*:(\d+)/`).FindStringSubmatch(lines.Text()); ready != nil {
			return ready[1]
		}
	}
	t.Fatalf("the server did not start:\n%s", &log)
	return ""
}
