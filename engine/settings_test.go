package engine

import (
	"maps"
	"testing"

	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sqlerr"
)

func TestSetAndShow(t *testing.T) {
	c := newTester(t, "")
	for _, step := range [][3]string{
		{"TimeZone", "'asia/tokyo'", "Asia/Tokyo"},
		{"TimeZone", "-3.5", "<-03:30>+03:30"},
		{"DateStyle", "ISO", "ISO, MDY"},
		{"client_encoding", "'utf-8'", "UTF8"},
		{"statement_timeout", "120000", "2min"},
		{"statement_timeout", "'1.5 s'", "1500ms"},
		{"search_path", `"$user", public, pg_catalog`, `"$user", public, pg_catalog`},
		{"disabled_rewrites", "'all'", "all"},
		{"app.tenant", "7", "7"},
		{"TimeZone", "DEFAULT", "UTC"},
	} {
		c.want("SET "+step[0]+" = "+step[1]+"; SHOW "+step[0], step[2])
	}
	c.want("SET TIME ZONE -7; SELECT timestamptz '2024-01-01 12:00+00'", "2024-01-01 05:00:00-07")
	c.want("RESET ALL; SHOW statement_timeout", "0")
	if c.run("SHOW ALL"); len(c.rows) != len(settings.All) {
		t.Errorf("SHOW ALL has %d rows", len(c.rows))
	}
}

func TestSettingsThatCannotBeHonouredAreRefused(t *testing.T) {
	c := newTester(t, "")
	for assignment, code := range map[string]sqlerr.Code{
		"timezone = 'Mars/Olympus'":         sqlerr.InvalidParameterValue,
		"dialect = mysql":                   sqlerr.InvalidParameterValue,
		"dialect = postgres, clickhouse":    sqlerr.InvalidParameterValue,
		"max_threads = -1":                  sqlerr.InvalidParameterValue,
		"statement_timeout = '1 week'":      sqlerr.InvalidParameterValue,
		"disabled_rewrites = nonesuch":      sqlerr.InvalidParameterValue,
		"client_encoding = latin1":          sqlerr.FeatureNotSupported,
		"DateStyle = German":                sqlerr.FeatureNotSupported,
		"IntervalStyle = iso_8601":          sqlerr.FeatureNotSupported,
		"extra_float_digits = 0":            sqlerr.FeatureNotSupported,
		"standard_conforming_strings = off": sqlerr.FeatureNotSupported,
		"server_version = '9'":              sqlerr.CantChangeRuntimeParam,
		"join_use_zeros = 1":                sqlerr.UndefinedObject,
	} {
		c.fails("SET "+assignment, code)
	}
	c.fails("SELECT 1 SETTINGS dialect = 'clickhouse'", sqlerr.FeatureNotSupported)
	c.want("SELECT 1 SETTINGS max_threads = 1; SHOW max_threads", "0")
}

func TestSettingsFollowTheTransaction(t *testing.T) {
	c := newTester(t, "SET application_name = a")
	c.want("BEGIN; SET application_name = b; ROLLBACK; SHOW application_name", "a")
	c.want("BEGIN; SET application_name = b; SET LOCAL application_name = c; SHOW application_name", "c")
	c.want("COMMIT; SHOW application_name", "b")
	c.fails("SET application_name = d; SELECT 1 / 0", sqlerr.DivisionByZero)
	c.want("SHOW application_name", "b")

	c.run("SET client_min_messages = warning; DROP TABLE IF EXISTS missing")
	if len(c.notices) > 0 {
		t.Errorf("got %q", c.notices)
	}
}

func TestStartupAndReportedSettings(t *testing.T) {
	c := newTester(t, "")
	var err error
	c.Session, err = c.engine.NewSession("postgres", "default",
		map[string]string{"user": "postgres", "TimeZone": "Europe/Oslo", "options": `-c dialect=clickhouse --application-name=my\ app`}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if all := maps.Collect(c.ChangedSettings()); all["TimeZone"] != "Europe/Oslo" || all["application_name"] != "my app" || all["server_version"][:3] != "15." {
		t.Errorf("reported %v", all)
	}
	c.want("SET TIME ZONE 'UTC'; SELECT 7 / 2", "3.5")
	if changed := maps.Collect(c.ChangedSettings()); !maps.Equal(changed, map[string]string{"TimeZone": "UTC"}) {
		t.Errorf("reported %v", changed)
	}
	c.want("RESET ALL; SHOW TimeZone", "Europe/Oslo")

	for _, params := range []map[string]string{{"colour": "red"}, {"options": "-x"}, {"options": "-c"}, {"client_encoding": "latin1"}} {
		if _, err := c.engine.NewSession("postgres", "postgres", params, nil); err == nil {
			t.Errorf("%v was accepted", params)
		}
	}
}
