package main

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/engine"
)

func TestResetPassword(t *testing.T) {
	t.Setenv("PGCH_PASSWORD", "")
	var out strings.Builder
	cmd := resetPasswordCommand{Data: t.TempDir(), User: engine.Administrator}
	if cmd.Run(t.Context(), console{out: &out}) == nil {
		t.Error("a folder with no database was accepted")
	}
	open := func() *engine.Engine {
		db, err := engine.Open(engine.Options{Dir: cmd.Data, Password: "lost"})
		if err != nil {
			t.Fatal(err)
		}
		return db
	}
	open().Close()
	if err := cmd.Run(t.Context(), console{out: &out}); err != nil {
		t.Fatal(err)
	}
	db, words := open(), strings.Fields(out.String())
	defer db.Close()
	if !db.CheckPassword(cmd.User, words[len(words)-1]) || db.CheckPassword(cmd.User, "lost") {
		t.Errorf("the command printed %q, and that is not the password", out.String())
	}
}
