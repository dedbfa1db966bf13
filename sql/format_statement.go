package sql

func (w *printer) statement(statement Statement) {
	switch s := statement.(type) {
	case *Query:
		w.query(s)
	case *Insert:
		w.insert(s)
	case *Copy:
		w.copyStatement(s)
	case *Update:
		w.target("UPDATE ", &s.Target)
		writeList(w, " SET ", s.Set, (*printer).assignment, "")
		w.chosenRows(" FROM ", &s.Target)
	case *Delete:
		w.target("DELETE FROM ", &s.Target)
		w.chosenRows(" USING ", &s.Target)
	case *Analyze:
		w.writeEither(s.Vacuum, "VACUUM", "ANALYZE")
		w.write(" (VERBOSE false)") // After a list of options, no name is taken for one.
		writeList(w, " ", s.Tables, (*printer).tableName, "")
	case *Truncate:
		w.write("TRUNCATE TABLE")
		w.writeIf(s.IfExists, " IF EXISTS")
		writeList(w, " ", s.Tables, (*printer).tableName, "")
		w.writeIf(s.RestartIdentity, " RESTART IDENTITY")
	case *Optimize:
		w.write("OPTIMIZE TABLE ")
		w.tableName(s.Table)
		w.partition("", s.Partition)
		w.writeIf(s.Final, " FINAL")
		w.writeIf(s.Cleanup, " CLEANUP")
		w.writeIf(s.Deduplicate, " DEDUPLICATE")
		writeList(w, " BY ", s.By, (*printer).selectItem, "")
	default:
		w.definitionStatement(s)
	}
}

func (w *printer) target(verb string, t *Target) {
	w.with(t.With, t.Recursive)
	w.write(verb)
	w.tableName(t.Table)
	w.labelled(" AS ", t.Alias)
}

func (w *printer) assignment(a Assignment) {
	if len(a.Columns) == 1 {
		w.name(a.Columns[0])
	} else {
		writeList(w, "(", a.Columns, (*printer).name, ")")
	}
	w.clause(" = ", a.Value)
}

func (w *printer) chosenRows(from string, t *Target) {
	if t.From != nil {
		w.write(from)
		w.table(t.From)
	}
	w.partition(" IN", t.Partition)
	w.clause(" WHERE ", t.Where)
	writeList(w, " RETURNING ", t.Returning, (*printer).selectItem, "")
}

func (w *printer) insert(s *Insert) {
	w.write("INSERT INTO ")
	if s.Function != nil {
		w.write("FUNCTION ")
		w.plainCall(s.Function)
	} else {
		w.tableName(s.Table)
	}
	w.labelled(" AS ", s.Alias)
	w.columnList(s.Columns)
	w.writeIf(s.OverridingSystem, " OVERRIDING SYSTEM VALUE")
	w.writeIf(s.OverridingUser, " OVERRIDING USER VALUE")
	w.settings(s.Settings)
	w.write(" ")
	switch {
	case s.Query != nil:
		w.query(s.Query)
	case len(s.Values.Rows[0]) == 0:
		w.write("DEFAULT VALUES")
	default:
		w.queryBody(s.Values)
	}
	writeList(w, " RETURNING ", s.Returning, (*printer).selectItem, "")
}

func (w *printer) copyStatement(s *Copy) {
	w.write("COPY ")
	w.subquery("", s.Query)
	if s.Query == nil {
		w.tableName(s.Table)
		w.columnList(s.Columns)
	}
	w.writeEither(s.From, " FROM STDIN", " TO STDOUT")
	writeList(w, " (", s.Options, func(w *printer, o Option) {
		w.write(QuoteName(o.Name))
		w.writeIf(o.Star, " *")
		w.columnList(o.Columns)
		if o.HasValue {
			w.write(" ")
			w.text(o.Value)
		}
	}, ")")
}
