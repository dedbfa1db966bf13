package fn

// Dictionaries binds the functions that read a dictionary.
type Dictionaries interface {
	// BindDictionaryCall is Function.Bind for a function whose first argument has named a dictionary.
	BindDictionaryCall(dictionary, function string, args []Arg) (*Call, error)
}
