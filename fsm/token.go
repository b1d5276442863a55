package fsm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/raftid/raftid/internal/api"
)

// maxTokens bounds the set, which is copied at each change.
const maxTokens = 10_000

// Token is an access token without its secret. It never changes.
type Token struct {
	Name      string    `cbor:"1,keyasint"`
	Holder    Holder    `cbor:"2,keyasint"`
	Scope     api.Scope `cbor:"3,keyasint"`
	Patterns  []string  `cbor:"4,keyasint,omitempty"`
	CreatedAt int64     `cbor:"5,keyasint,omitempty"`
}

// tokenSet is copied before it is changed, so that requests read it without a lock.
type tokenSet struct{ byHolder map[Holder]*Token }

func (t *tokenSet) add(token *Token) {
	if t.byHolder == nil {
		t.byHolder = map[Holder]*Token{}
	}
	t.byHolder[token.Holder] = token
}

func (t *tokenSet) named(name string) *Token {
	for _, token := range t.byHolder {
		if token.Name == name {
			return token
		}
	}
	return nil
}

// CreateToken adds a token.
type CreateToken struct {
	Token Token `cbor:"1,keyasint"`
}

func (c CreateToken) apply(s *state) (Result, error) {
	switch namesake := s.tokens.named(c.Token.Name); {
	case namesake != nil && namesake.Holder == c.Token.Holder:
		return Result{}, nil
	case namesake != nil:
		return Result{}, api.Errorf(api.Conflict, "a token named %q exists; revoke it, or choose another name", c.Token.Name)
	case len(s.tokens.byHolder) >= maxTokens:
		return Result{}, api.Errorf(api.Conflict, "the cluster has its limit of %d tokens; revoke some", maxTokens)
	}
	s.tokens = &tokenSet{maps.Clone(s.tokens.byHolder)}
	s.tokens.add(&c.Token)
	s.dirty.tokens[c.Token.Name] = &c.Token
	return Result{}, nil
}

// RevokeToken removes a token.
type RevokeToken struct {
	Name    string `cbor:"1,keyasint"`
	Request uint64 `cbor:"2,keyasint"`
}

func (c RevokeToken) apply(s *state) (Result, error) {
	if s.meta.Revoker == c.Request {
		return Result{}, nil
	}
	token := s.tokens.named(c.Name)
	if token == nil {
		return Result{}, api.Errorf(api.NotFound, "there is no token named %q; `raftid token list` shows them", c.Name)
	}
	s.tokens = &tokenSet{maps.Clone(s.tokens.byHolder)}
	delete(s.tokens.byHolder, token.Holder)
	s.dirty.tokens[c.Name], s.meta.Revoker = nil, c.Request
	return Result{}, nil
}

// Token returns the token that has a secret's hash, or nil.
func (f *FSM) Token(holder Holder) *Token { return f.tokens.Load().byHolder[holder] }

// Tokens returns every token, in the order of their names.
func (f *FSM) Tokens() []*Token {
	return slices.SortedFunc(maps.Values(f.tokens.Load().byHolder), func(a, b *Token) int { return cmp.Compare(a.Name, b.Name) })
}
