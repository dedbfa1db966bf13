package fn

const (
	arithmeticCategory  = "Arithmetic"
	bitCategory         = "Bit"
	comparisonCategory  = "Comparison"
	conditionalCategory = "Conditional"
	conversionCategory  = "Type Conversion"
	distanceCategory    = "Distance"
	logicalCategory     = "Logical"
	mathCategory        = "Mathematical"
	nullCategory        = "Null"
	otherCategory       = "Other"
	randomCategory      = "Random Number"
	roundingCategory    = "Rounding"
)
