package sql

// OnCluster is a statement for every node of a cluster. The clause may stand where
// ClickHouse has it, or before any statement, which is how it is printed.
type OnCluster struct {
	Pos
	Cluster   string
	Statement Statement
}

func (*OnCluster) isStatement() {}

// onCluster reads an ON CLUSTER clause, if it is there, for the statement being read.
func (p *parser) onCluster() {
	at := p.pos()
	if !p.isPhrase("on", "cluster") || !p.peek(2).isName() && p.peek(2).kind != stringToken {
		return
	}
	if p.cluster != nil {
		malformed(at, "ON CLUSTER is written twice")
	}
	p.acceptPhrase("on", "cluster")
	p.cluster = &OnCluster{Pos: at, Cluster: p.nameOrText()}
}

// nameOrText reads a name that keeps its case, and may be written as a string.
func (p *parser) nameOrText() string {
	if p.tok.kind == stringToken {
		return p.stringLiteral().Text
	}
	return p.spelling()
}

// dropReplica reads what follows SYSTEM DROP REPLICA.
func (p *parser) dropReplica(s *System) {
	if s.Replica = p.nameOrText(); !p.accept("from") {
		return
	}
	switch p.choose([]string{"table", "database", "shard"}, "TABLE, DATABASE or SHARD") {
	case 0:
		s.Name = new(p.tableName())
	case 1:
		s.Name = new(p.objectName(SchemaObject))
		s.Name.Schema, s.Name.Name = s.Name.Name, ""
	case 2:
		s.Shard = p.nameOrText()
	}
}

func (w *printer) dropReplica(s *System) {
	w.write("SYSTEM DROP REPLICA ")
	switch w.text(s.Replica); {
	case s.Shard != "":
		w.write(" FROM SHARD ")
		w.text(s.Shard)
	case s.Name == nil:
	case s.Name.Name == "":
		w.write(" FROM DATABASE ", QuoteName(s.Name.Schema))
	default:
		w.write(" FROM TABLE ")
		w.tableName(*s.Name)
	}
}
