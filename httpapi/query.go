package httpapi

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/raftid/raftid/internal/api"
)

// maxQueryParameters is the most that any route takes.
const maxQueryParameters = 5

// argument is the value of a query parameter.
type argument struct {
	text  string
	given bool
}

// parseQuery fills c.arguments. Unlike url.ParseQuery it builds no map, and it
// drops nothing silently.
func (c *call) parseQuery(query string) error {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		rawName, rawText, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(rawName)
		if err != nil {
			name = rawName
		}
		i := slices.Index(c.route.query, name)
		switch {
		case i < 0 && c.route.dialect.strict:
			return api.Errorf(api.Invalid, "unknown parameter %.60q; this call takes %s", name, listOrNone(c.route.query))
		case i < 0:
			continue
		case c.arguments[i].given:
			return api.Errorf(api.Invalid, "parameter %q is repeated; give it once", name)
		}
		text, err := url.QueryUnescape(rawText)
		if err != nil {
			return api.Errorf(api.Invalid, "parameter %q has a bad percent escape; write a plain %% as %%25", name)
		}
		c.arguments[i] = argument{text: text, given: true}
	}
	return nil
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

func (c *call) argument(name string) argument {
	return c.arguments[slices.Index(c.route.query, name)]
}

// text returns a query parameter, or "" without it.
func (c *call) text(name string) string { return c.argument(name).text }

// number returns a query parameter that is a whole number, or fallback without
// it. An empty one is an error: it is most often a shell variable left unset.
func (c *call) number(name string, fallback int64) (int64, error) {
	a := c.argument(name)
	if !a.given {
		return fallback, nil
	}
	return parseNumber(name, a.text)
}

func parseNumber(name, text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, api.Errorf(api.Invalid, "%s must be a whole number below 2^63, not %.40q", name, text)
	}
	return n, nil
}

// choice reports whether a query parameter is yes rather than no, its default.
func (c *call) choice(name, yes, no string) (bool, error) {
	a := c.argument(name)
	if a.given && a.text != yes && a.text != no {
		return false, api.Errorf(api.Invalid, "%s must be %s or %s, not %.40q", name, yes, no, a.text)
	}
	return a.text == yes, nil
}

// page reads after and limit.
func (c *call) page() (api.Page, error) {
	page := api.Page{After: c.text("after")}
	if text := c.text("limit"); text != "" {
		var err error
		// The issuer would take a zero for "not given".
		if page.Limit, err = strconv.Atoi(text); err != nil || page.Limit == 0 {
			return page, api.Errorf(api.Invalid, "limit must be from 1 to %d, not %.40q", api.MaxPageSize, text)
		}
	}
	return page, nil
}
