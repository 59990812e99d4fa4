package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	discovery "k8s.io/api/apidiscovery/v2"

	"github.com/interlock/interlock/adapters/kit"
)

// A kind that is missing is looked for at once. One that has gone or changed is noticed within this.
const catalogLife = time.Minute

// Kind is one version of a kind that the server has.
type Kind struct {
	Group, Version, Name, Resource string
	Namespaced, Scalable           bool

	verbs, spellings []string
	preferred        bool
}

// ID is the kind with its group, such as Deployment.apps.
func (k *Kind) ID() string { return strings.TrimSuffix(k.Name+"."+k.Group, ".") }

// APIVersion is as a manifest has it.
func (k *Kind) APIVersion() string { return strings.TrimPrefix(k.Group+"/"+k.Version, "/") }

// Is reports whether the kind has one of these IDs.
func (k *Kind) Is(ids ...string) bool { return slices.Contains(ids, k.ID()) }

// Custom reports whether the kind's group is surely not one of Kubernetes' own.
func (k *Kind) Custom() bool {
	return strings.Contains(k.Group, ".") && !strings.HasSuffix(k.Group, ".k8s.io")
}

type catalog struct {
	refreshing sync.Mutex
	latest     atomic.Pointer[snapshot]
}

type snapshot struct {
	taken time.Time
	// kinds is in the server's order of preference.
	kinds  []*Kind
	byName map[string][]*Kind
}

func (s Session) snapshotSince(ctx context.Context, since time.Time) (*snapshot, error) {
	if latest := s.catalog.latest.Load(); latest != nil && latest.taken.After(since) {
		return latest, nil
	}
	s.catalog.refreshing.Lock()
	defer s.catalog.refreshing.Unlock()
	if latest := s.catalog.latest.Load(); latest != nil && latest.taken.After(since) {
		return latest, nil
	}
	fresh := &snapshot{taken: time.Now(), byName: map[string][]*Kind{}}
	for _, path := range []string{"/api", "/apis"} {
		var groups discovery.APIGroupDiscoveryList
		if err := s.Do(ctx, Request{Path: path, Accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}, &groups); err != nil {
			return nil, err
		}
		if len(groups.Items) == 0 {
			return nil, errors.New("the server has no aggregated discovery; the adapter needs Kubernetes 1.30 or later")
		}
		for _, group := range groups.Items {
			fresh.add(group)
		}
	}
	s.catalog.latest.Store(fresh)
	return fresh, nil
}

func (s *snapshot) add(group discovery.APIGroupDiscovery) {
	seen := map[string]bool{}
	for _, version := range group.Versions {
		for _, r := range version.Resources {
			// What can't be read back, such as a token review or a binding, is not an object.
			if r.ResponseKind == nil || !slices.Contains(r.Verbs, "get") {
				continue
			}
			kind := &Kind{
				Group: group.Name, Version: version.Version, Name: r.ResponseKind.Kind, Resource: r.Resource,
				Namespaced: r.Scope == discovery.ScopeNamespace, verbs: r.Verbs, preferred: !seen[r.Resource],
				Scalable: slices.ContainsFunc(r.Subresources, func(sub discovery.APISubresourceDiscovery) bool { return sub.Subresource == "scale" }),
			}
			seen[r.Resource], s.kinds = true, append(s.kinds, kind)
			for _, name := range append(r.ShortNames, r.Resource, r.SingularResource, strings.ToLower(kind.Name)) {
				if !slices.Contains(kind.spellings, name) {
					kind.spellings, s.byName[name] = append(kind.spellings, name), append(s.byName[name], kind)
				}
			}
		}
	}
}

// matching takes NAME, NAME.GROUP or NAME.VERSION.GROUP, where the group may be cut short at a dot.
func (s *snapshot) matching(spelling, group string) (found []*Kind) {
	name, rest, _ := strings.Cut(strings.ToLower(strings.TrimSpace(spelling)), ".")
	for _, kind := range s.byName[name] {
		wanted := rest
		if version, after, _ := strings.Cut(rest, "."); version == kind.Version {
			wanted = after
		} else if !kind.preferred {
			continue
		}
		if (wanted == "" || strings.HasPrefix(kind.Group+".", wanted+".")) && (group == "" || group == kind.Group) {
			found = append(found, kind)
		}
	}
	return found
}

// search looks again before it gives up, so that a kind is known as soon as it is installed.
func (s Session) search(ctx context.Context, in func(*snapshot) []*Kind) ([]*Kind, error) {
	now := time.Now()
	for _, since := range []time.Time{now.Add(-catalogLife), now} {
		known, err := s.snapshotSince(ctx, since)
		if err != nil {
			return nil, err
		}
		if found := in(known); found != nil {
			return found, nil
		}
	}
	return nil, nil
}

// Kind finds a kind by any name that kubectl takes. Kubernetes' own win over others of the same name.
func (s Session) Kind(ctx context.Context, spelling, group string) (*Kind, error) {
	found, err := s.search(ctx, func(known *snapshot) []*Kind { return known.matching(spelling, group) })
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, kit.Invalidf("kind: the cluster has no kind %.80q", strings.TrimSuffix(spelling+"."+group, "."))
	case len(found) > 1 && found[0].Custom():
		return nil, kit.Invalidf("kind: %.80q could be %s or %s; name one", spelling, found[0].ID(), found[1].ID())
	}
	return found[0], nil
}

// Exactly finds the kind that a manifest names.
func (s Session) Exactly(ctx context.Context, apiVersion, name string) (*Kind, error) {
	found, err := s.search(ctx, func(known *snapshot) []*Kind {
		for _, kind := range known.byName[strings.ToLower(name)] {
			if kind.Name == name && kind.APIVersion() == apiVersion {
				return []*Kind{kind}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, kit.Invalidf("the cluster has no kind %.80q in %.80q; if a CRD brings it, apply that first", name, apiVersion)
	}
	return found[0], nil
}

// Listable returns the kinds that can be listed and deleted, each in its preferred version.
func (s Session) Listable(ctx context.Context, fresh bool) (kinds []*Kind, _ error) {
	since := time.Now()
	if !fresh {
		since = since.Add(-catalogLife)
	}
	known, err := s.snapshotSince(ctx, since)
	if err != nil {
		return nil, err
	}
	for _, kind := range known.kinds {
		if kind.preferred && slices.Contains(kind.verbs, "list") && slices.Contains(kind.verbs, "delete") {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}
