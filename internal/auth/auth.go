// Package auth says what a caller may do.
package auth

import (
	"crypto/rand"
	"path"
	"slices"
	"strings"

	"github.com/raftid/raftid/internal/api"
)

// Right is something that a caller may be allowed. Rights combine as bits.
type Right uint8

// The rights.
const (
	// Draw takes IDs from sequences and namespaces that exist.
	Draw Right = 1 << iota
	// Issue creates sequences on first use, adds records and holds leases.
	Issue
	// Show looks at one sequence or namespace.
	Show
	// Read lists, and reads records and the cluster's state.
	Read
	// Admin does the rest.
	Admin
)

var rightsOf = map[api.Scope]Right{
	api.ScopeIssue: Draw | Issue | Show,
	api.ScopeRead:  Show | Read,
	api.ScopeAdmin: Draw | Issue | Show | Read | Admin,
}

// Caller is whoever made a request. The zero Caller has no token and no rights.
type Caller struct {
	rights   Right
	scope    api.Scope // empty without a token
	patterns Patterns
}

// WithToken returns the caller that has a token of the given scope and patterns.
func WithToken(scope api.Scope, patterns []string) Caller {
	return Caller{rights: rightsOf[scope], scope: scope, patterns: patterns}
}

// WithoutToken returns the caller that has no token, and only the given rights.
func WithoutToken(rights Right) Caller { return Caller{rights: rights} }

// Anonymous reports whether the caller has no token.
func (c Caller) Anonymous() bool { return c.scope == "" }

// Patterns returns what limits the names that the caller reaches.
func (c Caller) Patterns() Patterns { return c.patterns }

// May reports whether Check would pass.
func (c Caller) May(right Right, name string) bool {
	return c.rights&right != 0 && c.patterns.Allow(name)
}

// Check refuses a caller that lacks a right over the named sequence or
// namespace. The empty name stands for the whole cluster.
func (c Caller) Check(right Right, name string) error {
	if c.May(right, name) {
		return nil
	}
	if err := c.CheckSome(right); err != nil {
		return err
	}
	reach := strings.Join(c.patterns, ", ")
	if name == "" {
		return api.Errorf(api.Forbidden, "this call concerns the whole cluster, and this token reaches only %s; use one without patterns", reach)
	}
	return api.Errorf(api.Forbidden, "this token reaches only %s, not %.200q", reach, name)
}

// CheckSome refuses a caller that has the right over no name. It is for lists,
// which then leave out what the caller may not see.
func (c Caller) CheckSome(right Right) error {
	switch {
	case c.rights&right != 0:
		return nil
	case c.Anonymous():
		return api.Errorf(api.Unauthorized, "this call needs a token; send it as `Authorization: Bearer TOKEN`, or set RAFTID_TOKEN for the CLI")
	}
	needed := api.ScopeAdmin
	for _, scope := range []api.Scope{api.ScopeIssue, api.ScopeRead} {
		if rightsOf[scope]&right != 0 {
			needed = scope
		}
	}
	return api.Errorf(api.Forbidden, "this call needs a token of scope %s, and this one has scope %s", needed, c.scope)
}

// Patterns are names in which * stands for any text.
type Patterns []string

// Allow reports whether a name matches one of the patterns, or there are none.
func (p Patterns) Allow(name string) bool {
	return len(p) == 0 || name != "" && slices.ContainsFunc(p, func(pattern string) bool {
		// Names and patterns hold none of the other characters that path.Match treats specially.
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

const maxPatterns = 100

// CheckSpec refuses a token that cannot be made.
func CheckSpec(spec api.TokenSpec) error {
	if err := api.CheckName("token", spec.Name); err != nil {
		return err
	}
	if _, known := rightsOf[spec.Scope]; !known {
		return api.Errorf(api.Invalid, "scope must be issue, read or admin, not %.40q", spec.Scope)
	}
	if len(spec.Patterns) > maxPatterns {
		return api.Errorf(api.Invalid, "a token can have at most %d patterns, not %d", maxPatterns, len(spec.Patterns))
	}
	for _, pattern := range spec.Patterns {
		if api.CheckName("pattern", strings.NewReplacer("*", "_", "~", "_").Replace(pattern)) != nil {
			return api.Errorf(api.Invalid, "pattern %.200q must be a name of up to %d characters, with * for any text", pattern, api.MaxNameLength)
		}
	}
	return nil
}

// secretPrefix lets people and scanners tell what a secret is for.
const secretPrefix = "rid_"

// NewSecret returns a secret of 128 random bits.
func NewSecret() string { return secretPrefix + rand.Text() }

// IsSecret reports whether text could have come from NewSecret.
func IsSecret(text string) bool { return strings.HasPrefix(text, secretPrefix) }
