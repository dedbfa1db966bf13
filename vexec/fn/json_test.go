package fn_test

import "testing"

func TestJSON(t *testing.T) { checkAnswers(t, "json", "postgres") }
