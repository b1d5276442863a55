package issuer

import (
	"bytes"
	"context"
	"crypto/subtle"
	"strings"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// access is who may use the node, apart from the tokens in the FSM.
type access struct {
	open      bool
	adminHash fsm.Holder
	admin     auth.Caller
	tokenless auth.Caller
	// redisCreate is matched against a key's name in database 0.
	redisCreate auth.Patterns
}

func newAccess(config Config) access {
	a := access{open: config.Token == "", adminHash: fsm.HolderOf(config.Token), admin: auth.WithToken(api.ScopeAdmin, nil)}
	if a.open {
		a.tokenless = a.admin
	} else if config.AnonymousIssue {
		a.tokenless = auth.WithoutToken(auth.Draw)
	}
	for _, pattern := range config.RedisCreate {
		var pieces []string
		for piece := range bytes.SplitSeq([]byte(pattern), []byte("*")) {
			pieces = append(pieces, strings.TrimSuffix(api.RedisName(0, piece), "~"))
		}
		a.redisCreate = append(a.redisCreate, strings.Join(pieces, "*"))
	}
	return a
}

func (a *access) mayCreateKey(c auth.Caller, name string) bool {
	key := name
	if len(a.redisCreate) > 0 {
		if _, rest, inOtherDatabase := strings.Cut(name, "~~"); inOtherDatabase {
			key = rest
		}
	}
	return c.May(auth.Issue, name) && a.redisCreate.Allow(key)
}

// Open reports whether no admin token is set. The node then serves loopback only.
func (s *Issuer) Open() bool { return s.access.open }

var errBadToken = api.Errorf(api.Unauthorized, "the token is not valid; it may be mistyped, revoked, or from another cluster")

// Authenticate returns the caller that has a token, which may be empty.
func (s *Issuer) Authenticate(ctx context.Context, secret string) (auth.Caller, error) {
	if secret == "" {
		return s.access.tokenless, nil
	}
	hash := fsm.HolderOf(secret)
	if subtle.ConstantTimeCompare(hash[:], s.access.adminHash[:]) == 1 {
		return s.access.admin, nil
	}
	if token := s.fsm.Token(hash); token != nil {
		return auth.WithToken(token.Scope, token.Patterns), nil
	}
	if !auth.IsSecret(secret) {
		if s.access.open {
			return s.access.admin, nil
		}
		return auth.Caller{}, errBadToken
	}
	// This node may not have applied the token's creation yet.
	token, err := findTokenCall.Ask(ctx, s.node, hash)
	if err != nil {
		return auth.Caller{}, err
	}
	return auth.WithToken(token.Scope, token.Patterns), nil
}

var findTokenCall = newRead("find-token", func(l *leader, _ context.Context, hash fsm.Holder) (*fsm.Token, error) {
	if token := l.fsm.Token(hash); token != nil {
		return token, nil
	}
	return nil, errBadToken
})

func showToken(token *fsm.Token) api.Token {
	return api.Token{
		TokenSpec: api.TokenSpec{Name: token.Name, Scope: token.Scope, Patterns: token.Patterns},
		CreatedAt: api.Time(token.CreatedAt),
	}
}

// CreateToken makes a token. Only this reply has its secret.
func (s *Issuer) CreateToken(ctx context.Context, c auth.Caller, spec api.TokenSpec) (api.Token, error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return api.Token{}, err
	}
	if err := auth.CheckSpec(spec); err != nil {
		return api.Token{}, err
	}
	secret := auth.NewSecret()
	token := fsm.Token{Name: spec.Name, Holder: fsm.HolderOf(secret), Scope: spec.Scope, Patterns: spec.Patterns, CreatedAt: s.node.Now()}
	if _, err := createTokenCall.Ask(ctx, s.node, token); err != nil {
		return api.Token{}, err
	}
	shown := showToken(&token)
	shown.Secret = secret
	return shown, nil
}

var createTokenCall = newCall("create-token", func(l *leader, ctx context.Context, token fsm.Token) (none, error) {
	_, err := l.term.Commit(ctx, fsm.CreateToken{Token: token})
	return none{}, err
})

// Tokens lists the tokens, without their secrets.
func (s *Issuer) Tokens(ctx context.Context, c auth.Caller, asked api.Page) (api.TokenList, error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return api.TokenList{}, err
	}
	list, err := newListing(c, "", asked)
	if err != nil {
		return api.TokenList{}, err
	}
	return tokensCall.Ask(ctx, s.node, list)
}

var tokensCall = newRead("tokens", func(l *leader, _ context.Context, list listing) (api.TokenList, error) {
	p := newPage[api.Token](list.Size)
	for _, token := range l.fsm.Tokens() {
		if token.Name > list.After && !p.add(token.Name, showToken(token)) {
			break
		}
	}
	return api.TokenList{Tokens: p.items, Next: p.next}, nil
})

// RevokeToken removes a token, and waits for every node that answers to have done so.
func (s *Issuer) RevokeToken(ctx context.Context, c auth.Caller, name string) (api.Revocation, error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return api.Revocation{}, err
	}
	if err := api.CheckName("token", name); err != nil {
		return api.Revocation{}, err
	}
	return revokeTokenCall.Ask(ctx, s.node, fsm.RevokeToken{Name: name, Request: newRequest()})
}

var revokeTokenCall = newCall("revoke-token", func(l *leader, ctx context.Context, revoke fsm.RevokeToken) (api.Revocation, error) {
	result, err := l.term.Commit(ctx, revoke)
	if err != nil {
		return api.Revocation{}, err
	}
	return api.Revocation{Silent: l.term.AwaitMembers(ctx, result.Index)}, nil
})
