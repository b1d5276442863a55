// Package strictjson reads the JSON that people and their programs write. It
// refuses what encoding/json lets through: a field that is unknown, repeated or
// in another letter case, and invalid UTF-8.
package strictjson

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/raftid/raftid/internal/api"
)

// Options makes a decoder strict, for a caller that reads a stream.
var Options = json.RejectUnknownMembers(true)

// Unmarshal reads one value. Its error is an api.Invalid that names the field.
func Unmarshal[T any](text []byte, value *T) error {
	return Explain(json.Unmarshal(text, value, Options))
}

// Explain words a decoder's error for someone who has not seen our Go types.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return api.Errorf(api.Invalid, "field %s is repeated; give it once", fieldPath(syntax.JSONPointer))
		}
		return api.Errorf(api.Invalid, "malformed JSON at byte %d: %.200v", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return api.Errorf(api.Invalid, "malformed JSON: %.200v", err)
	}
	field := fieldPath(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return api.Errorf(api.Invalid, "unknown field %s; the fields are: %s", field, cmp.Or(strings.Join(fieldNames(semantic.GoType), ", "), "none"))
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return api.Errorf(api.Invalid, "field %s: %v", field, refusal)
	}
	return api.Errorf(api.Invalid, "field %s must be %s", field, describe(semantic.GoType))
}

func fieldPath(pointer jsontext.Pointer) string {
	return fmt.Sprintf("%.100q", strings.TrimPrefix(string(pointer), "/"))
}

func fieldNames(object reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(object) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return `an RFC 3339 time such as "2026-01-01T00:00:00Z"`
	case t == reflect.TypeFor[api.Duration]():
		return `a duration such as "10m"`
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Struct:
		return "an object"
	default:
		return "a whole number"
	}
}
