package fn

// Dictionaries binds the functions that read a dictionary.
type Dictionaries interface {
	// BindDictionaryCall is Function.Bind for the named function, whose first argument names the dictionary.
	BindDictionaryCall(env *Env, function string, args []Arg) (*Call, error)
}
