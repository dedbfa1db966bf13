package sql

func (w *printer) definitionStatement(statement Statement) {
	switch s := statement.(type) {
	case *CreateTable:
		w.createTable(s)
	case *CreateMaterializedView:
		w.write("CREATE MATERIALIZED VIEW ")
		w.createdName(s.IfNotExists, s.Name)
		if s.To != nil {
			w.write(" TO ")
			w.tableName(*s.To)
		}
		w.definition(&CreateTable{Columns: s.Columns, ColumnNames: s.ColumnNames, Storage: s.Storage, Query: s.Query, NoData: s.NoData})
	case *Refresh:
		w.write("REFRESH MATERIALIZED VIEW ")
		w.tableName(s.Name)
		w.writeIf(s.NoData, " WITH NO DATA")
	case *CreateView:
		w.write("CREATE ")
		w.writeIf(s.OrReplace, "OR REPLACE ")
		w.writeIf(s.Temporary, "TEMPORARY ")
		w.write("VIEW ")
		w.createdName(s.IfNotExists, s.Name)
		w.definition(&CreateTable{ColumnNames: s.ColumnNames, Query: s.Query})
	case *CreateSchema:
		w.writeIf(s.Database, "CREATE DATABASE ")
		w.writeIf(!s.Database, "CREATE SCHEMA ")
		w.createdName(s.IfNotExists, TableName{Name: s.Name.Name})
	case *CreateIndex:
		w.createIndex(s)
	case *Comment:
		w.comment(s)
	case *Drop:
		w.writeIf(s.Database, "DROP DATABASE")
		w.writeIf(!s.Database, "DROP "+s.Kind.String())
		w.writeIf(s.IfExists, " IF EXISTS")
		writeList(w, " ", s.Names, (*printer).tableName, "")
		w.writeIf(s.Cascade && !s.Database, " CASCADE")
	case *Alter:
		w.write("ALTER ", s.Kind.String(), " ")
		w.writeIf(s.IfExists, "IF EXISTS ")
		w.tableName(s.Name)
		writeList(w, " ", s.Actions, (*printer).alterAction, "")
	default:
		w.sessionStatement(s)
	}
}

func (w *printer) createTable(s *CreateTable) {
	w.write("CREATE ")
	w.writeIf(s.Temporary, "TEMPORARY ")
	w.writeIf(s.Unlogged, "UNLOGGED ")
	w.write("TABLE ")
	w.createdName(s.IfNotExists, s.Name)
	w.definition(s)
}

func (w *printer) createIndex(s *CreateIndex) {
	w.write("CREATE INDEX")
	w.writeIf(s.IfNotExists, " IF NOT EXISTS")
	w.labelled(" ", s.Name)
	w.write(" ON ")
	w.tableName(s.Table)
	w.labelled(" USING ", s.Method)
	writeList(w, " (", s.Keys, (*printer).orderItem, ")")
	writeList(w, " INCLUDE (", s.Include, (*printer).name, ")")
	w.clause(" WHERE ", s.Where)
}

func (w *printer) comment(s *Comment) {
	w.write("COMMENT ON ", s.Kind.String(), " ")
	w.writeIf(s.Kind == ConstraintObject, QuoteName(s.Member.Name)+" ON ")
	w.tableName(s.Name)
	w.writeIf(s.Kind == ColumnObject, "."+QuoteName(s.Member.Name))
	w.write(" IS ")
	w.text(s.Text)
}

func (w *printer) alterAction(action AlterAction) {
	switch a := action.(type) {
	case *AddColumn:
		w.write("ADD COLUMN ")
		w.writeIf(a.IfNotExists, "IF NOT EXISTS ")
		w.columnDef(a.Column)
	case *DropColumn:
		w.write("DROP COLUMN ")
		w.writeIf(a.IfExists, "IF EXISTS ")
		w.name(a.Column)
		w.writeIf(a.Cascade, " CASCADE")
	case *SetDefault:
		w.labelled("ALTER COLUMN ", a.Column.Name)
		w.clause(" SET DEFAULT ", a.Default)
		w.writeIf(a.Default == nil, " DROP DEFAULT")
	case *SetNotNull:
		w.labelled("ALTER COLUMN ", a.Column.Name)
		w.writeIf(a.NotNull, " SET NOT NULL")
		w.writeIf(!a.NotNull, " DROP NOT NULL")
	case *SetType:
		w.write("ALTER COLUMN ", QuoteName(a.Column.Name), " TYPE ")
		w.typeName(a.Type)
		w.clause(" USING ", a.Using)
	case *AddCheck:
		w.write("ADD ")
		w.check(a.Check)
	case *AddPrimaryKey:
		w.write("ADD")
		w.labelled(" CONSTRAINT ", a.Name)
		w.key(" PRIMARY KEY ", a.Key)
	case *DropConstraint:
		w.write("DROP CONSTRAINT ")
		w.writeIf(a.IfExists, "IF EXISTS ")
		w.name(a.Name)
	case *Rename:
		w.labelled("RENAME TO ", a.To.Name)
	case *RenameColumn:
		w.write("RENAME COLUMN ", QuoteName(a.From.Name), " TO ", QuoteName(a.To.Name))
	case *RenameConstraint:
		w.write("RENAME CONSTRAINT ", QuoteName(a.From.Name), " TO ", QuoteName(a.To.Name))
	case *SetSchema:
		w.labelled("SET SCHEMA ", a.Schema.Name)
	}
}

func (w *printer) check(c Check) {
	w.writeIf(c.Name != "", "CONSTRAINT "+QuoteName(c.Name)+" ")
	w.exprs("CHECK (", []Expr{c.Expr}, ")")
}

func (w *printer) createdName(ifNotExists bool, name TableName) {
	w.writeIf(ifNotExists, "IF NOT EXISTS ")
	w.tableName(name)
}

// tableElements prints the list of columns and constraints, which holds the primary key only if that has a name.
func (w *printer) tableElements(t *CreateTable) {
	gap := " ("
	next := func() { w.write(gap); gap = ", " }
	copies := t.Copies
	for i := range len(t.Columns) + 1 {
		for ; len(copies) > 0 && copies[0].After == i; copies = copies[1:] {
			next()
			w.write("LIKE ")
			w.tableName(copies[0].Table)
			for option, included := range copies[0].flags() {
				w.writeIf(*included, " INCLUDING "+likeOptions[option])
			}
		}
		if i < len(t.Columns) {
			next()
			w.columnDef(t.Columns[i])
		}
	}
	for _, check := range t.Checks {
		next()
		w.check(check)
	}
	if name := t.Storage.PrimaryKeyName; name != "" {
		next()
		w.key("CONSTRAINT "+QuoteName(name)+" PRIMARY KEY ", t.Storage.PrimaryKey)
	}
	w.writeIf(gap == ", ", ")")
}

func (w *printer) definition(t *CreateTable) {
	w.columnList(t.ColumnNames)
	w.tableElements(t)
	if t.OnCommit != OnCommitUnstated {
		w.write(" ON COMMIT ", commitActions[t.OnCommit-PreserveRows])
	}
	if t.Like != nil {
		w.write(" AS ")
		w.tableName(*t.Like)
	}
	s := &t.Storage
	if s.Engine != nil {
		w.write(" ENGINE = ")
		w.plainCall(s.Engine)
	}
	w.key(" PARTITION BY ", s.PartitionBy)
	if s.PrimaryKeyName == "" {
		w.key(" PRIMARY KEY ", s.PrimaryKey)
	}
	w.key(" ORDER BY ", s.OrderBy)
	w.settings(s.Settings)
	if t.Query != nil {
		w.write(" AS ")
		w.query(t.Query)
	}
	w.writeIf(t.NoData, " WITH NO DATA")
}

func (w *printer) columnDef(c ColumnDef) {
	w.write(QuoteName(c.Name))
	if c.Type != nil {
		w.write(" ")
		w.typeName(c.Type)
	}
	w.clause(" DEFAULT ", c.Default)
	if c.Identity != nil {
		w.identity(c.Identity)
	}
	w.writeIf(c.Null == Nullable, " NULL")
	w.writeIf(c.Null == NotNull, " NOT NULL")
	writeList(w, " CODEC(", c.Codecs, (*printer).plainCall, ")")
}

func (w *printer) identity(id *Identity) {
	w.writeIf(id.Always, " GENERATED ALWAYS AS IDENTITY (")
	w.writeIf(!id.Always, " GENERATED BY DEFAULT AS IDENTITY (")
	if id.Start != nil {
		w.write("START ", id.Start.Text, " ")
	}
	if id.Increment != nil {
		w.write("INCREMENT ", id.Increment.Text, " ")
	}
	w.write("NO CYCLE)")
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
