package sql

// Backup is a BACKUP statement or, with Restore, a RESTORE.
type Backup struct {
	Pos
	Restore bool
	Items   []BackupItem
	// Place is a call such as File('dir'), a string or a parameter. It is nil for STDOUT or STDIN.
	Place Expr
	// Base is the setting base_backup, or nil, and Settings the others.
	Base     Expr
	Settings []Option
}

// BackupScope is how much a BackupItem names.
type BackupScope uint8

const (
	BackupAll BackupScope = iota
	BackupDatabase
	BackupRelation
)

// BackupItem is a part of what is backed up or restored. A database is in Name.Name.
type BackupItem struct {
	Pos
	Scope BackupScope
	// As has no name unless one was written.
	Name, As        TableName
	Partitions      []Partition
	ExceptTables    []TableName
	ExceptDatabases []Name
}

func (*Backup) isStatement() {}

func (p *parser) backup(at Pos, restore bool) Statement {
	s := &Backup{Pos: at, Restore: restore}
	direction, stream := s.words()
	if s.Items = []BackupItem{{Pos: at}}; !p.is(direction) {
		s.Items = list(p, (*parser).backupItem)
	}
	p.onCluster()
	if p.expect(direction); !p.accept(stream) {
		s.Place = p.expr()
	}
	for more := p.accept("settings"); more; more = p.accept(",") {
		if p.acceptPhrase("base_backup", "=") {
			s.Base = p.expr()
		} else {
			s.Settings = append(s.Settings, p.setting())
		}
	}
	p.refuseAny("BACKUP or RESTORE with ", "async")
	p.sync()
	return s
}

func (s *Backup) words() (direction, stream string) {
	if s.Restore {
		return "from", "stdin"
	}
	return "to", "stdout"
}

var backupScopes = []string{"ALL", "DATABASE", "TABLE", "SCHEMA", "VIEW", "MATERIALIZED VIEW", "DICTIONARY"}

func (p *parser) backupItem() BackupItem {
	item := BackupItem{Pos: p.pos(), Scope: BackupRelation}
	kind := TableObject
	switch backupScopes[p.choose(backupScopes, "ALL, DATABASE or TABLE")] {
	case "ALL":
		item.Scope = BackupAll
	case "DATABASE", "SCHEMA":
		item.Scope, kind = BackupDatabase, SchemaObject
	}
	if item.Scope != BackupAll {
		if item.Name = p.objectName(kind); p.accept("as") {
			item.As = p.objectName(kind)
		}
	}
	if item.Scope == BackupRelation && p.acceptAny("partition", "partitions") {
		for more := true; more; more = p.continuesBackupItem() {
			item.Partitions = append(item.Partitions, p.partitionKey(p.pos()))
		}
	}
	for item.Scope != BackupRelation && p.accept("except") {
		databases := item.Scope == BackupAll && p.acceptAny("database", "databases")
		if !databases && !p.acceptAny("table", "tables") {
			p.unexpected("TABLES")
		}
		for more := true; more; more = p.continuesBackupItem() {
			if databases {
				item.ExceptDatabases = append(item.ExceptDatabases, p.name())
			} else {
				item.ExceptTables = append(item.ExceptTables, p.tableName())
			}
		}
	}
	return item
}

// continuesBackupItem consumes a comma, unless the next item follows it.
func (p *parser) continuesBackupItem() bool {
	switch p.peek(1).key {
	case "all", "database", "table", "schema", "view", "materialized", "dictionary":
		return false
	}
	return p.accept(",")
}

func (w *printer) backup(s *Backup) {
	w.writeEither(s.Restore, "RESTORE", "BACKUP")
	writeList(w, " ", s.Items, (*printer).backupItem, "")
	w.writeEither(s.Restore, " FROM ", " TO ")
	w.writeIf(s.Place == nil && s.Restore, "STDIN")
	w.writeIf(s.Place == nil && !s.Restore, "STDOUT")
	w.clause("", s.Place)
	w.settings(s.Settings)
	if len(s.Settings) > 0 {
		w.clause(", base_backup = ", s.Base)
	} else {
		w.clause(" SETTINGS base_backup = ", s.Base)
	}
}

func (w *printer) backupItem(item BackupItem) {
	if w.write(backupScopes[item.Scope]); item.Scope != BackupAll {
		w.write(" ")
		w.tableName(item.Name)
	}
	if item.As.Name != "" {
		w.write(" AS ")
		w.tableName(item.As)
	}
	writeList(w, " PARTITIONS", item.Partitions, func(w *printer, p Partition) { w.partitionKey("", &p) }, "")
	writeList(w, " EXCEPT DATABASES ", item.ExceptDatabases, (*printer).name, "")
	writeList(w, " EXCEPT TABLES ", item.ExceptTables, (*printer).tableName, "")
}
