package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestBackupAndRestoreCommands(t *testing.T) {
	dir := t.TempDir()
	data, place := filepath.Join(dir, "data"), filepath.Join(dir, "backups", "nightly")
	command := func(want string, args ...string) {
		t.Helper()
		var out strings.Builder
		if err := execute(t.Context(), &out, args...); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Fatalf("pgch %s: got %q, want %q", strings.Join(args, " "), &out, want)
		}
	}
	url, _, stop := start(t, "serve", "--data", data, "--listen", "127.0.0.1:0")
	conn, err := pgx.Connect(t.Context(), url)
	if err == nil {
		_, err = conn.Exec(t.Context(), "CREATE TABLE t AS SELECT number AS n FROM numbers(100000)")
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Exec(t.Context(), "BACKUP ALL TO File($1)", "nightly"); err == nil || !strings.Contains(err.Error(), "no folder for files") {
		t.Errorf("with a parameter and no --files, BACKUP gave %v", err)
	}
	conn.Close(t.Context())
	command("copied 1 of 1 files", "backup", "--url", url, place)
	command("copied 0 of 1 files", "backup", "--url", url, place)
	blobs, _ := filepath.Glob(filepath.Join(place, "parts", "*"))
	rotten, _ := os.ReadFile(blobs[0])
	rotten[0] ^= 1
	if err := os.WriteFile(blobs[0], rotten, 0o600); err != nil {
		t.Fatal(err)
	}
	command("copied 1 of 1 files", "backup", "--url", url, place)
	command("already has rows", "restore", "--url", url, place)
	command("Restored", "restore", "--url", url, "--table", "t", "--as", "u", place)
	command("tables: 1, views: 0, files: 1", "restore", "--list", place)
	command("no complete backup", "restore", "--url", url, dir)
	if got := ask(t, url, "SELECT count(*)::text FROM u"); got != "100000" {
		t.Errorf("the restored table has %s rows", got)
	}
	stop()

	command("copied 0 of 1 files", "backup", "--data", data, "--base", place, filepath.Join(dir, "weekly"))
	fresh := filepath.Join(dir, "fresh")
	command("the password that it had", "restore", "--data", fresh, filepath.Join(dir, "weekly"))
	again, _, stop := start(t, "serve", "--data", fresh, "--listen", "127.0.0.1:0")
	defer stop()
	login, _, _ := strings.Cut(url, "@")
	_, address, _ := strings.Cut(again, "@")
	if got := ask(t, login+"@"+address, "SELECT sum(n)::text FROM t JOIN u USING (n)"); got != "4999950000" {
		t.Errorf("the new folder sums to %s", got)
	}

	if err := os.Remove(blobs[0]); err != nil {
		t.Fatal(err)
	}
	failed := filepath.Join(dir, "failed")
	err = execute(t.Context(), io.Discard, "restore", "--data", failed, place)
	if left, _ := os.ReadDir(failed); err == nil || !strings.Contains(err.Error(), "incomplete") || len(left) > 0 {
		t.Errorf("a restore that lacks a file gave %v and left %v", err, left)
	}
}
