// Package sqlerr is the error that reaches a client: a SQLSTATE, a message and,
// where they help, a position in the statement, a detail and a hint.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Error is an error with a SQLSTATE. Its With methods return a copy, so a
// shared Error can be annotated from several goroutines.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where names the place in the user's data, such as a COPY line and column.
	Where string
	// Subject is what a row has violated.
	Subject
	// Position is a 1-based byte offset into the statement text, or 0 if unknown.
	Position int
	// Stack is set for a recovered panic. It is for the server's log only.
	Stack []byte

	cause error
}

// Subject names an object, for programs that would otherwise parse the message. Any part may be empty.
type Subject struct{ Schema, Table, Column, Constraint string }

// New formats an Error. A %w verb keeps its operand reachable by errors.Is.
func New(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: errors.Unwrap(cause)}
}

// Unsupported refuses something that is valid SQL but not built.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, format+" is not supported", args...)
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// At sets the position, unless a more exact one is already there.
func (e Error) At(position int) *Error {
	if e.Position == 0 {
		e.Position = position
	}
	return &e
}

// WithHint says what the user can do about the error.
func (e Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return &e
}

// WithDetail adds facts that do not fit the one-line message.
func (e Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return &e
}

// About sets the subject.
func (e Error) About(subject Subject) *Error {
	e.Subject = subject
	return &e
}

// WithWhere adds a line of context, outside any that is already there.
func (e Error) WithWhere(format string, args ...any) *Error {
	if e.Where != "" {
		e.Where += "\n"
	}
	e.Where += fmt.Sprintf(format, args...)
	return &e
}

// From returns the Error inside err, which must not be nil. A cancelled context
// becomes QueryCanceled and anything else without a SQLSTATE an internal error.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) {
		return &Error{Code: QueryCanceled, Message: "canceling statement due to user request", cause: err}
	}
	return New(InternalError, "%w", err)
}

type raised struct{ err error }

// Raise unwinds to the nearest Recover, which returns err. It is for code that has no
// error result, such as a kernel that reads a dictionary page, and for deep recursions.
func Raise(err error) { panic(raised{err}) }

// Recover, when deferred, turns a panic into *err. Every goroutine that touches
// vectors defers it, so that a bug or a damaged part fails one statement only.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case raised:
		*err = cause.err
	default:
		*err = &Error{
			Code:    InternalError,
			Message: fmt.Sprintf("internal error: %v", cause),
			Hint:    "This is a bug in pgch. The server's log has the stack trace.",
			Stack:   debug.Stack(),
		}
	}
}
