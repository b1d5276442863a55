package issuer

import (
	"context"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/snowflake"
)

func checkNamespaceUser(c auth.Caller, right auth.Right, name string) error {
	if err := c.Check(right, name); err != nil {
		return err
	}
	return api.CheckName("namespace", name)
}

type newNamespace struct {
	Name    string
	Spec    api.NamespaceSpec
	Request uint64
}

type createdNamespace struct {
	Namespace api.Namespace
	Created   bool
}

// CreateNamespace makes a namespace, or widens its range of workers.
func (s *Issuer) CreateNamespace(ctx context.Context, c auth.Caller, name string, spec api.NamespaceSpec) (shown api.Namespace, created bool, err error) {
	if err := checkNamespaceUser(c, auth.Admin, name); err != nil {
		return shown, false, err
	}
	reply, err := createNamespaceCall.Ask(ctx, s.node, newNamespace{name, spec, newRequest()})
	return reply.Namespace, reply.Created, err
}

var createNamespaceCall = newCall("create-namespace", func(l *leader, ctx context.Context, asked newNamespace) (reply createdNamespace, err error) {
	now, err := l.now()
	if err != nil {
		return reply, err
	}
	definition, err := snowflake.Define(asked.Spec, api.Time(now))
	if err != nil {
		return reply, api.AsError(err)
	}
	result, err := l.term.Commit(ctx, fsm.CreateNamespace{Name: asked.Name, Definition: definition, Request: asked.Request})
	if err != nil {
		return reply, err
	}
	shown, err := l.showNamespace(ctx, asked.Name)
	return createdNamespace{shown, result.Done}, err
})

func (l *leader) showNamespace(_ context.Context, name string) (shown api.Namespace, _ error) {
	l.fsm.Namespaces(name, l.node.Now(), func(first api.Namespace) bool {
		shown = first
		return false
	})
	if shown.Name != name {
		return shown, fsm.MissingNamespace(name)
	}
	return shown, nil
}

var namespaceCall = newRead("namespace", (*leader).showNamespace)

// Namespace describes a namespace.
func (s *Issuer) Namespace(ctx context.Context, c auth.Caller, name string) (api.Namespace, error) {
	if err := checkNamespaceUser(c, auth.Show, name); err != nil {
		return api.Namespace{}, err
	}
	return namespaceCall.Ask(ctx, s.node, name)
}

// Namespaces lists the namespaces.
func (s *Issuer) Namespaces(ctx context.Context, c auth.Caller, asked api.Page) (api.NamespaceList, error) {
	list, err := newListing(c, "", asked)
	if err != nil {
		return api.NamespaceList{}, err
	}
	return namespacesCall.Ask(ctx, s.node, list)
}

var namespacesCall = newRead("namespaces", func(l *leader, _ context.Context, list listing) (api.NamespaceList, error) {
	p := newPage[api.Namespace](list.Size)
	l.fsm.Namespaces(list.from(), l.node.Now(), func(shown api.Namespace) bool {
		return !list.Patterns.Allow(shown.Name) || p.add(shown.Name, shown)
	})
	return api.NamespaceList{Namespaces: p.items, Next: p.next}, nil
})

// layout returns a namespace's layout. That never changes, so only a miss needs the leader.
func (s *Issuer) layout(ctx context.Context, name string) (snowflake.Layout, error) {
	if definition, found := s.fsm.Namespace(name); found {
		return definition.Layout, nil
	}
	return layoutCall.Ask(ctx, s.node, name)
}

var layoutCall = newRead("layout", func(l *leader, _ context.Context, name string) (snowflake.Layout, error) {
	definition, found := l.fsm.Namespace(name)
	if !found {
		return snowflake.Layout{}, fsm.MissingNamespace(name)
	}
	return definition.Layout, nil
})

// Decode takes a snowflake apart.
func (s *Issuer) Decode(ctx context.Context, c auth.Caller, name string, id int64) (api.Decoded, error) {
	if err := checkNamespaceUser(c, auth.Show, name); err != nil {
		return api.Decoded{}, err
	}
	layout, err := s.layout(ctx, name)
	if err != nil {
		return api.Decoded{}, err
	}
	return layout.Decode(id)
}
