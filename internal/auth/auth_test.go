package auth_test

import (
	"errors"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

func TestACallerHasOnlyTheRightsOfItsScopeAndPatterns(t *testing.T) {
	billing := []string{"billing.*", "*_no"}
	for name, test := range map[string]struct {
		caller auth.Caller
		right  auth.Right
		name   string
		want   error
	}{
		"no token":                    {auth.Caller{}, auth.Draw, "s", api.Unauthorized},
		"anonymous draws":             {auth.WithoutToken(auth.Draw), auth.Draw, "s", nil},
		"anonymous does not create":   {auth.WithoutToken(auth.Draw), auth.Issue, "s", api.Unauthorized},
		"issue shows":                 {auth.WithToken(api.ScopeIssue, nil), auth.Show, "s", nil},
		"issue does not list":         {auth.WithToken(api.ScopeIssue, nil), auth.Read, "", api.Forbidden},
		"read does not draw":          {auth.WithToken(api.ScopeRead, nil), auth.Draw, "s", api.Forbidden},
		"unknown scope":               {auth.WithToken("root", nil), auth.Show, "s", api.Forbidden},
		"prefix":                      {auth.WithToken(api.ScopeIssue, billing), auth.Draw, "billing.eu:1", nil},
		"suffix":                      {auth.WithToken(api.ScopeIssue, billing), auth.Draw, "order_no", nil},
		"a dot is only a dot":         {auth.WithToken(api.ScopeIssue, billing), auth.Draw, "billingXeu", api.Forbidden},
		"patterns exclude the whole":  {auth.WithToken(api.ScopeAdmin, []string{"*"}), auth.Admin, "", api.Forbidden},
		"no patterns reach the whole": {auth.WithToken(api.ScopeAdmin, nil), auth.Admin, "", nil},
	} {
		if err := test.caller.Check(test.right, test.name); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestAPatternHoldsOnlyNameCharactersAndStars(t *testing.T) {
	for _, pattern := range []string{"", "a[bc]", "a?", `a\`, "a/b"} {
		if auth.CheckSpec(api.TokenSpec{Name: "t", Scope: api.ScopeRead, Patterns: []string{pattern}}) == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}
