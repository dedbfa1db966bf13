package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
)

func (x *execution) comment(st *sql.Comment) error {
	if st.Kind == sql.SchemaObject {
		schema, err := x.findSchema(st.Name.Name, false)
		if err != nil {
			return err
		}
		changed := *schema
		changed.Comment = st.Text
		return x.apply(catalog.Change{Schemas: []*catalog.Schema{&changed}})
	}
	found, _, err := x.find(st.Name, "relation", false)
	if err != nil {
		return err
	}
	d := draftOf(x.definitions(), found.ID)
	comment, err := x.commentOf(d, found, st)
	if err != nil {
		return err
	}
	*comment = st.Text
	return x.apply(d.change())
}

// commentOf returns where a draft keeps the comment that a statement sets.
func (x *execution) commentOf(d draft, found catalog.Found, st *sql.Comment) (*string, error) {
	if st.Kind == sql.ColumnObject || st.Kind == sql.ConstraintObject {
		if found.Index != nil {
			return nil, errIsIndex(found.Name)
		}
	} else if err := x.checkKind(found, st.Kind); err != nil {
		return nil, err
	}
	switch {
	case st.Kind == sql.ColumnObject:
		position, err := d.position(st.Member)
		if err != nil {
			return nil, err
		}
		return &d.columns()[position].Comment, nil
	case st.Kind == sql.ConstraintObject:
		switch check, key := d.constraint(st.Member.Name); {
		case check != nil:
			return &check.Comment, nil
		case key != nil:
			return &key.ConstraintComment, nil
		}
		return nil, errNoConstraint(st.Member, found.Name)
	case found.Index != nil:
		return &d.index(found.Name).Comment, nil
	}
	return d.comment(), nil
}
