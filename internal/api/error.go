package api

import (
	"errors"
	"fmt"
	"net/http"
)

// Code names a kind of failure. It is an error itself, so that
// errors.Is(err, api.NotFound) tests for the kind.
type Code string

// The codes that a reply can carry.
const (
	Invalid      Code = "invalid"
	Unauthorized Code = "unauthorized"
	Forbidden    Code = "forbidden"
	NotFound     Code = "not_found"
	Conflict     Code = "conflict"
	Exhausted    Code = "exhausted"
	LeaseLost    Code = "lease_lost"
	Sealed       Code = "sealed"
	TooLarge     Code = "too_large"
	Unavailable  Code = "unavailable"
	Internal     Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Status is the HTTP status that carries the code.
func (c Code) Status() int {
	switch c {
	case Invalid:
		return http.StatusBadRequest
	case Unauthorized:
		return http.StatusUnauthorized
	case Forbidden:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Conflict, Exhausted, LeaseLost, Sealed:
		return http.StatusConflict
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Error is a refusal. Its message names the thing, the cause and the way out.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// ErrorReply is the body of every failed HTTP call.
type ErrorReply struct {
	Error *Error `json:"error"`
}

// Errorf returns an Error with the given code.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// AsError returns the Error inside err, or an Internal one with err's text.
// It returns nil for nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{Code: Internal, Message: err.Error()}
}

// Err returns e as an error that is nil when e is.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	return e
}
