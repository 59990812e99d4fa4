package cluster

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	"github.com/interlock/interlock/internal/glob"
)

// Ref names an object or, with no name, a collection.
type Ref struct {
	Kind *Kind
	// Namespace is empty for a kind that has none, and for all of them.
	Namespace, Name string
}

// Path is the ref's place in the API.
func (r Ref) Path() string {
	path := "/apis/" + r.Kind.APIVersion()
	if r.Kind.Group == "" {
		path = "/api/" + r.Kind.Version
	}
	if r.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(r.Namespace)
	}
	if path += "/" + r.Kind.Resource; r.Name != "" {
		path += "/" + url.PathEscape(r.Name)
	}
	return path
}

// Scope is the namespace as grants name it.
func (r Ref) Scope() string { return cmp.Or(r.Namespace, glob.Cluster) }

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind.Name + " " + r.Name
	}
	return r.Kind.Name + " " + r.Namespace + "/" + r.Name
}

// Get fails if there is no such object.
func (s Session) Get(ctx context.Context, ref Ref) (object tree.Map, err error) {
	err = s.Do(ctx, Request{Path: ref.Path()}, (*map[string]any)(&object))
	return object, err
}

// Find returns nil if there is no such object.
func (s Session) Find(ctx context.Context, ref Ref) (tree.Map, error) {
	object, err := s.Get(ctx, ref)
	if RefusedWith(err, http.StatusNotFound) != nil {
		return nil, nil
	}
	return object, err
}

// Listing narrows a list.
type Listing struct {
	Labels, Fields string
	MetadataOnly   bool
}

const pageSize, mostListed = "1000", 20_000

// Each visits a collection's objects, holding one page at a time.
func (s Session) Each(ctx context.Context, collection Ref, l Listing, visit func(tree.Map)) error {
	request := Request{Path: collection.Path(), Query: url.Values{"limit": {pageSize}, "labelSelector": {l.Labels}, "fieldSelector": {l.Fields}}}
	if l.MetadataOnly {
		request.Accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	}
	for seen := 0; seen < mostListed; {
		var page struct {
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Items []map[string]any `json:"items"`
		}
		if err := s.Do(ctx, request, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item)
		}
		if seen += len(page.Items); page.Metadata.Continue == "" {
			return nil
		}
		request.Query.Set("continue", page.Metadata.Continue)
	}
	return kit.Rejectedf("there are more than %d %s; ask for fewer", mostListed, collection.Kind.Resource)
}
