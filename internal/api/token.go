package api

import "time"

// Scope is what a token may do.
type Scope string

// The scopes.
const (
	// ScopeIssue draws IDs, adds records and holds leases.
	ScopeIssue Scope = "issue"
	// ScopeRead sees everything and changes nothing.
	ScopeRead Scope = "read"
	// ScopeAdmin does everything.
	ScopeAdmin Scope = "admin"
)

// TokenSpec defines a token. With Patterns, in which * stands for any text, it
// reaches only the sequences and namespaces whose names match one.
type TokenSpec struct {
	Name     string   `json:"name"`
	Scope    Scope    `json:"scope"`
	Patterns []string `json:"patterns,omitempty"`
}

// Token describes a token. Secret is set only in the reply that creates it.
type Token struct {
	TokenSpec
	CreatedAt time.Time `json:"created_at"`
	Secret    string    `json:"token,omitempty"`
}

// TokenList is one page of tokens.
type TokenList struct {
	Tokens []Token `json:"tokens"`
	Next   string  `json:"next,omitempty"`
}

// Revocation is the reply to revoking a token.
type Revocation struct {
	// Silent names the nodes that did not confirm. Each refuses the token once it has caught up.
	Silent []string `json:"silent,omitempty"`
}
