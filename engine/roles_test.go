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
	right, wrong := second.CheckPassword(Administrator, password), second.CheckPassword(Administrator, "other") || second.CheckPassword("stranger", password)
	second.Close()
	if len(password) < 20 || !right || wrong {
		t.Errorf("%q is not the one password that logs in", password)
	}
	if second.GeneratedPassword() != "" || !strings.Contains(log.String(), "not in effect") {
		t.Errorf("the second start generated %q and logged %q", second.GeneratedPassword(), log.String())
	}
}
