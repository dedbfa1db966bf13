package tests

import (
	"os/exec"
	"strings"
	"testing"
)

func TestPsqlDescribesTheSchema(t *testing.T) {
	t.Parallel()
	psql, err := exec.LookPath("psql")
	if err != nil {
		t.Skip("psql is not installed")
	}
	s := startServer(t)
	execute(t, s.connect(),
		"CREATE SCHEMA shop",
		"CREATE TABLE shop.orders (id serial PRIMARY KEY, country varchar(8) NOT NULL DEFAULT 'ZZ', amount numeric(12,2) CHECK (amount > 0.5))",
		"CREATE INDEX by_country ON shop.orders (country)",
		"COMMENT ON TABLE shop.orders IS 'what was sold'",
		"COMMENT ON COLUMN shop.orders.amount IS 'in euros'",
		"CREATE VIEW big AS SELECT id FROM shop.orders WHERE amount > 100",
		"CREATE TABLE hits (at DateTime, user UInt64, url LowCardinality(String)) ENGINE = MergeTree ORDER BY at",
		"CREATE MATERIALIZED VIEW daily ENGINE = SummingMergeTree ORDER BY day AS SELECT toDate(at) AS day, count() AS n FROM hits GROUP BY day",
	)
	for command, pieces := range map[string][]string{
		`\d`: {"public|big|view|postgres\npublic|daily|materialized view|postgres\npublic|hits|table|postgres\n(3 rows)"},
		`\d shop.orders`: {
			"id|integer||not null|nextval('shop.orders_id_seq'::regclass)", "country|character varying(8)||not null|'ZZ'::character varying",
			`"orders_pkey" PRIMARY KEY, btree (id)`, `"by_country" btree (country)`, `"orders_amount_check" CHECK (amount > 0.5)`,
		},
		`\d+ shop.orders`:       {"amount|numeric(12,2)||||main|", "in euros"},
		`\d hits`:               {"at|timestamp(0) with time zone||not null|\nuser|numeric||not null|\nurl|text||not null|"},
		`\d daily`:              {`Materialized view "public.daily"`, "day|date"},
		`\d+ big`:               {"View definition:\n SELECT id\n   FROM shop.orders\n  WHERE amount > 100;"},
		`\d shop.by_country`:    {`btree, for table "shop.orders"`},
		`\d shop.orders_id_seq`: {"integer|1|1|2147483647|1|no|1", "Owned by: shop.orders.id"},
		`\d pg_class`:           {"relname|name||not null|"},
		`\dt+ shop.*`:           {"shop|orders|table|postgres|permanent|", "0 bytes|what was sold"},
		`\di shop.*`:            {"shop|orders_pkey|index|postgres|orders"},
		`\ds shop.*`:            {"shop|orders_id_seq|sequence|postgres"},
		`\dm+`:                  {"public|daily|materialized view"},
		`\dn+`:                  {"public|postgres||standard public schema\nshop|postgres||"},
		`\l+`:                   {"postgres|postgres|UTF8|"},
		`\du`:                   {"postgres|Superuser"},
		`\dp hits`:              {"public|hits|table|"},
		`\df+ date_trunc`:       {"timestamp with time zone|text, timestamp with time zone|func"},
		`\da sum`:               {"pg_catalog|sum|bigint|integer|"},
		`\dT+ int8`:             {"pg_catalog|bigint|int8|8|"},
		`\dL+ internal`:         {"internal|postgres|"},
		`\dx`:                   {"(0 rows)"},
		`\sv big`:               {"CREATE OR REPLACE VIEW public.big AS"},
	} {
		output, err := exec.Command(psql, "-XA", s.url(), "-c", command).CombinedOutput()
		for _, piece := range pieces {
			if err != nil || !strings.Contains(string(output), piece) {
				t.Errorf("%s lacks %q (error %v):\n%s", command, piece, err, output)
			}
		}
	}
}
