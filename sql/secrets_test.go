package sql_test

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/sql"
)

const hidden = "[HIDDEN]"

func TestHideSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT url, 's3(a, b, c)' FROM s3('http://h/b/a?.csv', NOSIGN, 'CSV', 'a Int8', 'gzip')": "",
		"FROM url($1, CSV) WHERE x = 'y'":                                  "",
		"FROM S3 /**/ ('u', 'key', $$secret$$, 'token', 'TSV') t":          "FROM S3 /**/ ('u', '[HIDDEN]', '[HIDDEN]', '[HIDDEN]', 'TSV') t",
		`FROM s3('u', "key", concat('sec', 'ret')), s3('v', 'k', $1)`:      "FROM s3('u', '[HIDDEN]', '[HIDDEN]'), s3('v', '[HIDDEN]', $1)",
		"FROM s3('u', 'CSV', secret_access_key = 'secret')":                "FROM s3('u', 'CSV', '[HIDDEN]')",
		"FROM url('http://u:p@h/x?sig=1', headers('a' = 'b'))":             "FROM url('http://[HIDDEN]@h/x?[HIDDEN]', '[HIDDEN]')",
		"FROM url('http://u:p/q?@h/x?token'), url('u:p@h'), gcs('u', 'k')": "FROM url('http://[HIDDEN]@h/x?[HIDDEN]'), url('[HIDDEN]@h'), gcs('u', '[HIDDEN]')",
		"FROM url('http://h:80/a@b'), url('http://h/a@b'); EXECUTE p(1)":   "",
		"PREPARE p AS FROM s3('u', $1, $2); EXECUTE p('k', ('s')); END":    "PREPARE p AS FROM s3('u', $1, $2); EXECUTE p('[HIDDEN]'); END",
		"SOURCE(CLICKHOUSE(QUERY 'FROM s3(''u'', ''k'', ''s'')'))":         "SOURCE(CLICKHOUSE(QUERY 'FROM s3(''u'', ''[HIDDEN]'', ''[HIDDEN]'')'))",
	} {
		if want == "" {
			want = text
		}
		if got := sql.HideSecrets(text, sql.Postgres); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", text, got, want)
		}
	}
}

func TestHideSecretsInATextThatIsCutShort(t *testing.T) {
	const text = `SELECT 'it\'s' FROM s3('http://h/b/k', 'ZZ', 'Z\'Z'), url('http://u:ZZ@h'); CREATE DICTIONARY d SOURCE(CLICKHOUSE(QUERY 'FROM s3(''u'', ''ZZ'', ''ZZ'')'))`
	for end := range len(text) + 1 {
		if got := sql.HideSecrets(text[:end], sql.ClickHouse); strings.Contains(got, "Z") {
			t.Errorf("%s", got)
		}
	}
}

func TestASyntaxErrorQuotesNoSecret(t *testing.T) {
	for text, near := range map[string]string{
		"SELECT * FROM s3('u', 'k' 'ZZ')": hidden, "SELECT * FROM s3('u', 'k', 'ZZ)": hidden,
		"SELECT \"a FROM s3('u', 'k', 'ZZ')": hidden, "SELECT * FROM s3('u', 'k', 'ZZ') t 'x'": "'x'",
	} {
		if _, err := sql.Parse(text, sql.Postgres); err == nil || !strings.HasSuffix(err.Error(), `near "`+near+`"`) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzHideSecrets(f *testing.F) {
	f.Add("s3('u', (a, [b]), ,) url(")
	f.Fuzz(func(t *testing.T, text string) {
		if got := sql.HideSecrets(text, sql.Postgres); got != text && !strings.Contains(got, hidden) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
