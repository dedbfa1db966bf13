package settings

// Modes are how a transaction runs. Values hold those that the next one starts with.
type Modes struct {
	Isolation string
	ReadOnly  bool
	// deferrable changes nothing: a transaction that only reads never fails or waits.
	deferrable bool
}

// The levels of isolation.
const (
	readCommitted  = "read committed"
	repeatableRead = "repeatable read"
	Serializable   = "serializable"
)

// The keys of the parameters that are modes. With "default_" before them they are those of later transactions.
const (
	TransactionIsolation  = "transaction_isolation"
	TransactionReadOnly   = "transaction_read_only"
	TransactionDeferrable = "transaction_deferrable"
)

// RepeatsReads reports whether all of the transaction's statements read one snapshot.
func (m Modes) RepeatsReads() bool {
	return m.Isolation == repeatableRead || m.Isolation == Serializable
}

// Mode returns one as SHOW prints it, if key is a mode's.
func (m Modes) Mode(key string) (string, bool) {
	switch key {
	case TransactionIsolation:
		return m.Isolation, true
	case TransactionReadOnly:
		return onOff(m.ReadOnly), true
	case TransactionDeferrable:
		return onOff(m.deferrable), true
	}
	return "", false
}

// WithMode takes a value as SHOW prints it.
func (m Modes) WithMode(key, value string) Modes {
	switch key {
	case TransactionIsolation:
		m.Isolation = value
	case TransactionReadOnly:
		m.ReadOnly = value == onOff(true)
	case TransactionDeferrable:
		m.deferrable = value == onOff(true)
	}
	return m
}

var isolationLevel = oneOf(Serializable, repeatableRead, readCommitted, "read uncommitted")

// defaultMode accepts the setting that gives new transactions a mode.
func defaultMode(name string, accept acceptor) acceptor {
	return func(s *Values, value string) (string, error) {
		shown, err := accept(s, value)
		s.Modes = s.Modes.WithMode(name, shown)
		return shown, err
	}
}
