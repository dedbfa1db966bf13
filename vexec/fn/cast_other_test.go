package fn_test

import "testing"

func TestOtherTypes(t *testing.T) { checkAnswers(t, "types", "postgres") }
