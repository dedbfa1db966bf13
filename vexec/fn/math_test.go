package fn_test

import "testing"

func TestMath(t *testing.T) { checkAnswers(t, "math", "postgres", "clickhouse") }
