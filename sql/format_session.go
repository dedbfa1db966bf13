package sql

import (
	"strconv"
	"strings"
)

// sessionStatement quotes every setting's name, so that none is taken for a keyword.
func (w *printer) sessionStatement(statement Statement) {
	switch s := statement.(type) {
	case *Show:
		w.write("SHOW ", quoted(s.Name))
	case *Reset:
		w.write("RESET ", quoted(s.Name))
	case *Set:
		w.write("SET ")
		w.writeIf(s.Local, "LOCAL ")
		w.write(quoted(s.Name), " = ")
		writeList(w, "", s.Values, (*printer).text, "")
		w.writeIf(s.Values == nil, "DEFAULT")
		writeList(w, ", ", s.More, (*printer).setting, "")
	case *Use:
		w.labelled("USE ", s.Name)
	case *Begin:
		w.writeEither(s.Start, "START TRANSACTION", "BEGIN")
		w.transactionModes(s.TransactionModes)
	case *SetTransaction:
		w.write("SET ")
		w.writeIf(s.Session, "SESSION CHARACTERISTICS AS ")
		w.write("TRANSACTION")
		w.transactionModes(s.TransactionModes)
	case *SetConstraints:
		w.write("SET CONSTRAINTS ALL IMMEDIATE")
	case *Commit:
		w.write("COMMIT")
		w.writeIf(s.Chain, " AND CHAIN")
	case *Rollback:
		w.write("ROLLBACK")
		w.writeIf(s.Chain, " AND CHAIN")
	case *Savepoint:
		w.labelled("SAVEPOINT ", s.Name)
	case *Release:
		w.labelled("RELEASE SAVEPOINT ", s.Name)
	case *RollbackTo:
		w.labelled("ROLLBACK TO SAVEPOINT ", s.Name)
	case *Declare:
		w.labelled("DECLARE ", s.Name)
		w.writeIf(s.Binary, " BINARY")
		w.writeIf(s.Scroll, " SCROLL")
		w.writeIf(s.NoScroll, " NO SCROLL")
		w.write(" CURSOR")
		w.writeIf(s.Hold, " WITH HOLD")
		w.write(" FOR ")
		w.query(s.Query)
	case *Fetch:
		w.writeEither(s.Move, "MOVE ", "FETCH ")
		w.write([...]string{Forward: "FORWARD ", Absolute: "ABSOLUTE ", Relative: "RELATIVE "}[s.Direction], strconv.FormatInt(s.Count, 10))
		w.labelled(" FROM ", s.Cursor)
	case *Close:
		w.write("CLOSE ", nameOrAll(s.Name))
	case *Prepare:
		w.labelled("PREPARE ", s.Name)
		writeList(w, " (", s.Types, (*printer).typeName, ")")
		w.write(" AS ")
		w.statement(s.Statement)
	case *Execute:
		w.labelled("EXECUTE ", s.Name)
		w.exprs(" (", s.Args, ")")
	case *Deallocate:
		w.write("DEALLOCATE PREPARE ", nameOrAll(s.Name))
	case *Discard:
		w.write("DISCARD ", strings.ToUpper(s.What))
	case *Unlisten:
		w.write("UNLISTEN *")
	}
}

func nameOrAll(name string) string {
	if name == "" {
		return "ALL"
	}
	return QuoteName(name)
}

func (w *printer) transactionModes(modes TransactionModes) {
	w.writeIf(modes.Isolation != "", " ISOLATION LEVEL "+strings.ToUpper(modes.Isolation))
	w.writeIf(modes.ReadOnly == "on", " READ ONLY")
	w.writeIf(modes.ReadOnly == "off", " READ WRITE")
	w.writeIf(modes.Deferrable == "on", " DEFERRABLE")
	w.writeIf(modes.Deferrable == "off", " NOT DEFERRABLE")
}
