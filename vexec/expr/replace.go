package expr

// Replace puts what change returns in the place of the outermost parts of e for
// which that is not nil.
func Replace(e Expr, change func(Expr) Expr) Expr {
	if changed := change(e); changed != nil {
		return changed
	}
	var operands []Expr
	for _, child := range Operands(e) {
		operands = append(operands, Replace(child, change))
	}
	return withOperands(e, operands)
}
