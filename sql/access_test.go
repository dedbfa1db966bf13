package sql_test

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

var accessStatements = map[string]string{
	`CREATE USER ann WITH NOINHERIT PASSWORD 'p' VALID UNTIL '2030-01-01' CONNECTION LIMIT -1 IN GROUP a, b`:                                              `CREATE ROLE "ann" NOINHERIT LOGIN PASSWORD 'p' VALID UNTIL '2030-01-01' CONNECTION LIMIT -1 IN ROLE "a", "b"`,
	`CREATE USER IF NOT EXISTS 'bi' ON CLUSTER c IDENTIFIED WITH sha256_password BY 'p' HOST ANY DEFAULT ROLE r DEFAULT DATABASE d SETTINGS readonly = 1`: `ON CLUSTER 'c' CREATE ROLE IF NOT EXISTS "bi" LOGIN PASSWORD 'p' DEFAULT ROLE "r" DEFAULT DATABASE d SETTINGS readonly = '1'`,
	`CREATE OR REPLACE ROLE a, b ROLE c ADMIN d`:                                  `CREATE ROLE OR REPLACE "a", "b" ROLE "c" ADMIN "d"`,
	`ALTER USER IF EXISTS current_user PASSWORD NULL SETTINGS NONE`:               `ALTER ROLE IF EXISTS CURRENT_ROLE PASSWORD NULL SETTINGS NONE`,
	`ALTER ROLE a RENAME TO login`:                                                `ALTER ROLE "a" RENAME TO "login"`,
	`ALTER GROUP g DROP USER a`:                                                   `REVOKE "g" FROM "a"`,
	`SET DEFAULT ROLE ALL EXCEPT r TO a, b`:                                       `ALTER ROLE "a", "b" DEFAULT ROLE ALL EXCEPT "r"`,
	`DROP USER IF EXISTS a, b`:                                                    `DROP ROLE IF EXISTS "a", "b"`,
	`GRANT ON CLUSTER c r TO a WITH ADMIN OPTION`:                                 `ON CLUSTER 'c' GRANT "r" TO "a" WITH ADMIN OPTION`,
	`REVOKE ADMIN OPTION FOR r FROM a CASCADE`:                                    `REVOKE ADMIN OPTION FOR "r" FROM "a"`,
	`GRANT ALL PRIVILEGES ON t, s.u, schema TO GROUP a, PUBLIC`:                   `GRANT ALL PRIVILEGES ON TABLE "t", s."u", "schema" TO "a", "public"`,
	`GRANT SELECT ON d.*, INSERT, ALTER UPDATE ON t, dictGet ON *.* TO a`:         `GRANT SELECT ON d.*, INSERT, ALTER UPDATE ON TABLE "t", DICTGET ON *.* TO "a"`,
	`GRANT CREATE TABLE ON * TO a WITH GRANT OPTION`:                              `GRANT CREATE TABLE ON * TO "a" WITH GRANT OPTION`,
	`REVOKE GRANT OPTION FOR USAGE ON SCHEMA s, t FROM a CASCADE`:                 `REVOKE GRANT OPTION FOR USAGE ON SCHEMA "s", "t" FROM "a" CASCADE`,
	`GRANT EXECUTE ON ALL ROUTINES IN SCHEMA s TO a`:                              `GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA "s" TO "a"`,
	`ALTER DEFAULT PRIVILEGES IN SCHEMA s FOR USER o GRANT SELECT ON TABLES TO a`: `ALTER DEFAULT PRIVILEGES FOR ROLE "o" IN SCHEMA s GRANT SELECT ON TABLES TO "a"`,
	`ALTER DATABASE d OWNER TO a`:                                                 `ALTER SCHEMA d OWNER TO a`,
	`REASSIGN OWNED BY a, b TO current_user`:                                      `REASSIGN OWNED BY "a", "b" TO CURRENT_ROLE`,
	`DROP OWNED BY a CASCADE`:                                                     `DROP OWNED BY "a" CASCADE`,
	`SHOW GRANTS FOR a`:                                                           `SHOW GRANTS FOR "a"`,
	`SHOW CREATE USER`:                                                            `SHOW CREATE ROLE`,
}

func TestAccessStatements(t *testing.T) {
	for text, want := range accessStatements {
		for _, source := range []string{text, want} {
			for _, d := range []sql.Dialect{sql.Postgres, sql.ClickHouse} {
				if trees, err := sql.Parse(source, d); err != nil {
					t.Errorf("%s: %v", source, err)
				} else if got := sql.Format(trees[0]); got != want {
					t.Errorf("%s\n got: %s\nwant: %s", source, got, want)
				}
			}
		}
	}
}

func FuzzAccessStatements(f *testing.F) {
	for text := range accessStatements {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sql.HideSecrets(text, sql.Postgres)
		trees, err := sql.Parse(strings.ToValidUTF8(text, ""), sql.Postgres)
		if err != nil || len(trees) != 1 {
			return
		}
		printed := sql.Format(trees[0])
		if again, err := sql.Parse(printed, sql.ClickHouse); err != nil || sql.Format(again[0]) != printed {
			t.Errorf("%q prints as %q, which does not read back: %v", text, printed, err)
		}
	})
}

func TestPasswordsAreHidden(t *testing.T) {
	for _, text := range []string{
		`CREATE USER a PASSWORD 'hunter2'`,
		`alter role a with encrypted password $$hunter2$$ login; SELECT 1`,
		`CREATE USER a IDENTIFIED WITH sha256_password BY 'hunter2' SETTINGS readonly = 1`,
		`CREATE USER a IDENTIFIED WITH sha256_hash BY 'hunter2' SALT 'x'`,
		`ON CLUSTER c CREATE OR REPLACE USER a IDENTIFIED BY "hunter2"`,
		`CREATE USER a PASSWORD hunter2`,
		`CREATE USER a PASSWORD = 'hunter2'`,
		`CREATE USER a PASSWORD 'it's hunter2'`,
		`CREATE USER a PASSWORD 'it' hunter2`,
		`CREATE USER a PASSWORD 'hunter2`,
		`CREATE USR a PASSWORD 'hunter2'`,
		`CREATE DICTIONARY d (k UInt64) PRIMARY KEY k SOURCE(CLICKHOUSE(PASSWORD 'hunter2' TABLE 't')) LAYOUT(FLAT())`,
	} {
		for cut := range len(text) + 1 {
			if shown := sql.HideSecrets(text[:cut], sql.Postgres); strings.Contains(shown, "hun") {
				t.Errorf("%q is shown as %q", text[:cut], shown)
			}
			if _, err := sql.Parse(text[:cut], sql.Postgres); err != nil && strings.Contains(sqlerr.From(err).Message, "hun") {
				t.Errorf("%q fails with %q", text[:cut], err)
			}
		}
	}
	for text, want := range map[string]string{
		`CREATE USER a PASSWORD 'p' LOGIN; ALTER USER a PASSWORD NULL`:         `CREATE USER a PASSWORD '[HIDDEN]' LOGIN; ALTER USER a PASSWORD NULL`,
		`DROP ROLE a; SELECT password, 1 FROM identified WHERE password = 'p'`: `DROP ROLE a; SELECT password, 1 FROM identified WHERE password = 'p'`,
	} {
		if got := sql.HideSecrets(text, sql.Postgres); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
