package sql

func (w *printer) adminStatement(statement Statement) {
	switch s := statement.(type) {
	case *OnCluster:
		w.write("ON CLUSTER ")
		w.text(s.Cluster)
		w.write(" ")
		w.statement(s.Statement)
	case *Backup:
		w.backup(s)
	case *CheckTable:
		if w.writeIf(s.Table == nil, "CHECK ALL TABLES"); s.Table != nil {
			w.write("CHECK TABLE ")
			w.tableName(*s.Table)
			w.partition("", s.Partition)
		}
	case *System:
		if s.Command == DropReplica {
			w.dropReplica(s)
		} else if w.write("SYSTEM ", string(s.Command)); s.Name != nil {
			w.write(" ")
			w.tableName(*s.Name)
		}
	case *ShowCreate:
		w.writeEither(s.Schema, "SHOW CREATE DATABASE ", "SHOW CREATE TABLE ")
		w.tableName(s.Name)
	case *Describe:
		if w.write("DESCRIBE TABLE "); s.Query != nil {
			w.query(s.Query)
		} else {
			w.tableName(s.Name)
		}
	case *ShowExists:
		w.write("EXISTS ", s.Kind.String(), " ")
		w.tableName(s.Name)
	case *Kill:
		w.writeEither(s.Mutation, "KILL MUTATION", "KILL QUERY")
		w.clause(" WHERE ", s.Where)
		w.writeIf(s.Sync, " SYNC")
		w.writeIf(s.Test, " TEST")
	case *AlterRole:
		w.writeEither(s.Role.Name == "", "ALTER ROLE CURRENT_ROLE ", "ALTER ROLE "+QuoteName(s.Role.Name)+" ")
		w.statement(s.Change)
	case *DefineRole, *DropRole, *GrantRole, *Grant, *Owned, *ShowAccess:
		w.accessStatement(s)
	case *WithSettings:
		w.statement(s.Statement)
		w.settings(s.Settings)
	case *ShowList:
		w.showList(s)
	case *Explain:
		w.write("EXPLAIN ")
		w.writeIf(s.Analyze, "ANALYZE ")
		w.writeIf(s.Estimate, "ESTIMATE ")
		w.query(s.Query)
	default:
		w.sessionStatement(s)
	}
}

func (w *printer) showList(s *ShowList) {
	if w.write("SHOW ", listings[s.What]); s.What.ofTable() {
		w.write(" FROM ")
		w.tableName(s.Of)
	} else {
		w.labelled(" FROM ", s.Of.Schema)
	}
	if s.Like != nil {
		w.writeIf(s.Not, " NOT")
		w.writeEither(s.IgnoreCase, " ILIKE ", " LIKE ")
		w.literal(s.Like)
	}
	w.clause(" WHERE ", s.Where)
	w.clause(" LIMIT ", s.Limit)
}
