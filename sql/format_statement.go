package sql

import "strings"

func (w *printer) statement(statement Statement) {
	switch s := statement.(type) {
	case *Query:
		w.query(s)
	case *Insert:
		w.insert(s)
	case *Copy:
		w.copyStatement(s)
	case *CreateTable:
		w.create("TABLE", s.IfNotExists, s.Name)
		if s.Like != nil {
			w.write(" AS ")
			w.tableName(*s.Like)
		}
		w.definition(s.Columns, &s.Storage, s.Query)
	case *CreateMaterializedView:
		w.create("MATERIALIZED VIEW", s.IfNotExists, s.Name)
		if s.To != nil {
			w.write(" TO ")
			w.tableName(*s.To)
		}
		w.definition(s.Columns, &s.Storage, s.Query)
	case *Drop:
		w.write("DROP ", s.Kind.String())
		w.writeIf(s.IfExists, " IF EXISTS")
		writeList(w, " ", s.Names, (*printer).tableName, "")
		w.writeIf(s.Cascade, " CASCADE")
	case *Truncate:
		w.write("TRUNCATE TABLE")
		w.writeIf(s.IfExists, " IF EXISTS")
		writeList(w, " ", s.Tables, (*printer).tableName, "")
	case *Optimize:
		w.write("OPTIMIZE TABLE ")
		w.tableName(s.Table)
		w.writeIf(s.Final, " FINAL")
	case *ShowTables:
		w.showTables(s)
	case *Explain:
		w.write("EXPLAIN ")
		w.query(s.Query)
	default:
		w.sessionStatement(s)
	}
}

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
	case *Begin:
		w.writeIf(s.Start, "START TRANSACTION")
		w.writeIf(!s.Start, "BEGIN")
		w.writeIf(s.Isolation != "", " ISOLATION LEVEL "+strings.ToUpper(s.Isolation))
		w.writeIf(s.ReadOnly == "on", " READ ONLY")
	case *Commit:
		w.write("COMMIT")
	case *Rollback:
		w.write("ROLLBACK")
	case *Deallocate:
		w.write("DEALLOCATE PREPARE ")
		w.writeIf(s.Name == "", "ALL")
		w.writeIf(s.Name != "", QuoteName(s.Name))
	}
}

func (w *printer) insert(s *Insert) {
	w.write("INSERT INTO ")
	w.tableName(s.Table)
	w.columnList(s.Columns)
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
}

func (w *printer) copyStatement(s *Copy) {
	w.write("COPY ")
	w.subquery("", s.Query)
	if s.Query == nil {
		w.tableName(s.Table)
		w.columnList(s.Columns)
	}
	w.writeIf(s.From, " FROM STDIN")
	w.writeIf(!s.From, " TO STDOUT")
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

func (w *printer) showTables(s *ShowTables) {
	w.write("SHOW TABLES")
	w.writeIf(s.Schema != "", " FROM "+QuoteName(s.Schema))
	if s.Like != nil {
		w.writeIf(s.Not, " NOT")
		w.writeIf(s.IgnoreCase, " ILIKE ")
		w.writeIf(!s.IgnoreCase, " LIKE ")
		w.literal(s.Like)
	}
}

func (w *printer) create(kind string, ifNotExists bool, name TableName) {
	w.write("CREATE ", kind, " ")
	w.writeIf(ifNotExists, "IF NOT EXISTS ")
	w.tableName(name)
}

func (w *printer) definition(columns []ColumnDef, s *Storage, q *Query) {
	writeList(w, " (", columns, (*printer).columnDef, ")")
	if s.Engine != nil {
		w.write(" ENGINE = ")
		w.plainCall(s.Engine)
	}
	w.key(" PARTITION BY ", s.PartitionBy)
	w.key(" PRIMARY KEY ", s.PrimaryKey)
	w.key(" ORDER BY ", s.OrderBy)
	w.settings(s.Settings)
	if q != nil {
		w.write(" AS ")
		w.query(q)
	}
}

func (w *printer) columnDef(c ColumnDef) {
	w.write(QuoteName(c.Name))
	if c.Type != nil {
		w.write(" ")
		w.typeName(c.Type)
	}
	w.clause(" DEFAULT ", c.Default)
	w.writeIf(c.Null == Nullable, " NULL")
	w.writeIf(c.Null == NotNull, " NOT NULL")
	writeList(w, " CODEC(", c.Codecs, (*printer).plainCall, ")")
}

func (w *printer) plainCall(c *Call) {
	if isWord(c.Name) {
		w.write(c.Name)
	} else {
		w.write(quoted(c.Name))
	}
	w.exprs("(", c.Args, ")")
}

func (w *printer) key(keyword string, key []Expr) {
	if key != nil {
		w.write(keyword)
		w.writeIf(len(key) == 0, "tuple")
		w.arguments(key)
	}
}
