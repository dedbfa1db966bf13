package fn_test

import "testing"

func TestArrays(t *testing.T) { checkAnswers(t, "arrays", "postgres") }
