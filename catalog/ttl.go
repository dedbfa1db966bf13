package catalog

// TTLRule says when rows expire. Its SQL is over the table's columns.
type TTLRule struct {
	// Expr is the date or instant at which a row expires.
	Expr string
	// Where limits the rule to some rows.
	Where string `json:",omitempty"`
	// GroupBy, a prefix of the sorting key, makes expired rows roll up instead of going.
	GroupBy  []string        `json:",omitempty"`
	Set      []TTLAssignment `json:",omitempty"`
	Settings Settings
}

// TTLAssignment gives a column of a rolled-up row its value.
type TTLAssignment struct {
	Column uint32
	Expr   string // SQL, with aggregates
}
