package engine

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestPasswordIsSetOnce(t *testing.T) {
	fs := vfs.NewMem()
	first := openEngine(t, Options{FS: fs})
	password := first.GeneratedPassword()
	first.Close()

	var log strings.Builder
	second := openEngine(t, Options{FS: fs, Password: "other", Logger: slog.New(slog.NewTextHandler(&log, nil))})
	verifier, _ := second.Verifier(Administrator)
	_, strangerKnown := second.Verifier("stranger")
	second.Close()
	if len(password) < 20 || !verifies(verifier, password) || verifies(verifier, "other") || strangerKnown {
		t.Errorf("%q is not the verifier of %q alone", verifier, password)
	}
	if second.GeneratedPassword() != "" || !strings.Contains(log.String(), "not in effect") {
		t.Errorf("the second start generated %q and logged %q", second.GeneratedPassword(), log.String())
	}
}
