package sql

import "strconv"

func (w *printer) number(n int64) { w.write(strconv.FormatInt(n, 10)) }

func (w *printer) skipIndex(index SkipIndex) {
	w.write(QuoteName(index.Name))
	w.key(" ", index.Exprs)
	w.indexType(index.Type, index.Granularity)
}

func (w *printer) indexType(kind *Call, granularity int) {
	if kind != nil {
		w.write(" TYPE ")
		w.plainCall(kind)
	}
	w.writeIf(granularity != 0, " GRANULARITY "+strconv.Itoa(granularity))
}

func (w *printer) projection(p Projection) { w.subquery(QuoteName(p.Name)+" ", p.Query) }

func (w *printer) ttlRule(rule TTLRule) {
	w.expr(rule.Expr)
	w.clause(" WHERE ", rule.Where)
	w.exprs(" GROUP BY ", rule.GroupBy, "")
	writeList(w, " SET ", rule.Set, (*printer).assignment, "")
}

func (w *printer) commentClause(text string) {
	if text != "" {
		w.write(" COMMENT ")
		w.text(text)
	}
}

// partition prints a partition after some words, unless it is nil.
func (w *printer) partition(before string, p *Partition) {
	switch {
	case p == nil:
	case p.Kind == SinglePart:
		w.write(before, " PART ")
		w.text(p.Name)
	default:
		w.partitionKey(before+" PARTITION", p)
	}
}

func (w *printer) partitionKey(before string, p *Partition) {
	switch p.Kind {
	case PartitionValue:
		w.key(before+" ", p.Values)
	case PartitionAll:
		w.write(before, " ALL")
	case PartitionID:
		w.write(before, " ID ")
		w.text(p.Name)
	}
}

func (w *printer) placement(p Placement) {
	w.writeIf(p.First, " FIRST")
	w.labelled(" AFTER ", p.After.Name)
}

func (w *printer) mergeTreeAction(action AlterAction) {
	switch a := action.(type) {
	case *AlterPartition:
		if w.partition(partitionVerbs[a.Verb], &a.Partition); a.Other != nil {
			w.writeEither(a.Verb == MovePartition, " TO TABLE ", " FROM ")
			w.tableName(*a.Other)
		}
	case *AlterRows:
		w.writeIf(a.Set == nil, "DELETE")
		writeList(w, "UPDATE ", a.Set, (*printer).assignment, "")
		w.partition(" IN", a.Partition)
		w.clause(" WHERE ", a.Where)
	case *ModifyColumn:
		w.write("MODIFY COLUMN ")
		w.writeIf(a.IfExists, "IF EXISTS ")
		w.columnDef(a.Column)
		w.writeIf(a.Remove != "", " REMOVE "+a.Remove)
		w.placement(a.Placement)
	case *AddIndex:
		w.write("ADD INDEX ")
		w.writeIf(a.IfNotExists, "IF NOT EXISTS ")
		w.skipIndex(a.Index)
	case *AddProjection:
		w.write("ADD PROJECTION ")
		w.writeIf(a.IfNotExists, "IF NOT EXISTS ")
		w.projection(a.Projection)
	case *AlterMember:
		w.write(memberVerbs[a.Verb], " ", memberKinds[a.Kind], " ")
		w.writeIf(a.IfExists, "IF EXISTS ")
		w.name(a.Name)
		w.partition(" IN", a.Partition)
	case *ModifyTTL:
		w.writeIf(a.Rules == nil, "REMOVE TTL")
		writeList(w, "MODIFY TTL ", a.Rules, (*printer).ttlRule, "")
	case *MaterializeTTL:
		w.write("MATERIALIZE TTL")
		w.partition(" IN", a.Partition)
	case *ApplyDeletedMask:
		w.write("APPLY DELETED MASK")
		w.partition(" IN", a.Partition)
	case *ModifyKey:
		w.writeIf(a.Key == nil, "REMOVE SAMPLE BY")
		if a.Sample {
			w.key("MODIFY SAMPLE BY ", a.Key)
		} else {
			w.key("MODIFY ORDER BY ", a.Key)
		}
	case *ModifySettings:
		w.writeEither(a.Reset, "RESET", "MODIFY")
		writeList(w, " SETTING ", a.Settings, (*printer).setting, "")
	case *ModifyComment:
		w.write("MODIFY COMMENT ")
		w.text(a.Text)
	case *ModifyQuery:
		w.write("MODIFY QUERY ")
		w.query(a.Query)
	case *ModifyRefresh:
		w.write("MODIFY")
		w.schedule(&a.Schedule)
	}
}

func (w *printer) schedule(s *Schedule) {
	if s == nil {
		return
	}
	w.write(" REFRESH")
	w.writeIf(s.Kind == RefreshManual || s.Period != Span{}, " "+scheduleKinds[s.Kind])
	w.span("", s.Period)
	w.span(" OFFSET", s.Offset)
	w.span(" RANDOMIZE FOR", s.Randomize)
	writeList(w, " DEPENDS ON ", s.DependsOn, (*printer).tableName, "")
	w.settings(s.Settings)
	w.writeIf(s.Append, " APPEND")
}

// span prints each part in the largest unit that divides it.
func (w *printer) span(keyword string, s Span) {
	w.writeIf(s != Span{}, keyword)
	for _, name := range []string{"YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND"} {
		unit, left := spanUnits[lower(name)], &s.Seconds
		if unit.Months != 0 {
			left = &s.Months
		}
		if size := unit.Months + unit.Seconds; *left != 0 && *left%size == 0 {
			w.write(" ", strconv.FormatInt(*left/size, 10), " ", name)
			*left = 0
		}
	}
}

func (w *printer) createDictionary(s *CreateDictionary) {
	w.create(s.OrReplace)
	w.write("DICTIONARY ")
	w.createdName(s.IfNotExists, s.Name)
	writeList(w, " (", s.Attributes, func(w *printer, a Attribute) {
		w.write(QuoteName(a.Name), " ")
		w.typeName(a.Type)
		w.clause(" DEFAULT ", a.Default)
		w.clause(" EXPRESSION ", a.Expression)
		w.writeIf(a.Hierarchical, " HIERARCHICAL")
	}, ")")
	writeList(w, " PRIMARY KEY ", s.PrimaryKey, (*printer).name, "")
	w.method(" SOURCE(", s.Source)
	w.write(" LIFETIME(MIN ")
	w.number(s.MinLifetime)
	w.write(" MAX ")
	w.number(s.MaxLifetime)
	w.method(") LAYOUT(", s.Layout)
	if s.Range != nil {
		w.write(" RANGE(MIN ", QuoteName(s.Range[0].Name), " MAX ", QuoteName(s.Range[1].Name), ")")
	}
	writeList(w, " SETTINGS(", s.Settings, (*printer).setting, ")")
	w.commentClause(s.Comment)
}

func (w *printer) method(open string, m Method) {
	w.write(open, upper(m.Name), "(")
	for i, o := range m.Options {
		w.writeIf(i > 0, " ")
		w.writeIf(isWord(o.Name), upper(o.Name)+" ")
		w.writeIf(!isWord(o.Name), quoted(o.Name)+" ")
		w.text(o.Value)
	}
	w.write("))")
}

func (w *printer) renameTables(s *RenameTables) {
	verb, link := "RENAME "+s.Kind.String()+" ", " TO "
	if s.Exchange {
		if verb, link = "EXCHANGE TABLES ", " AND "; s.Kind == DictionaryObject {
			verb = "EXCHANGE DICTIONARIES "
		}
	}
	writeList(w, verb, s.Pairs, func(w *printer, pair NamePair) {
		w.tableName(pair.From)
		w.write(link)
		w.tableName(pair.To)
	}, "")
}

func (w *printer) detach(s *Detach) {
	w.writeEither(s.Attach, "ATTACH "+s.Kind.String()+" ", "DETACH "+s.Kind.String()+" ")
	w.writeIf(s.IfNeeded && !s.Attach, "IF EXISTS ")
	w.createdName(s.IfNeeded && s.Attach, s.Name)
}
