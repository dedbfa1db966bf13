package fn_test

import "testing"

func TestHashes(t *testing.T) { checkAnswers(t, "hash", "clickhouse") }
