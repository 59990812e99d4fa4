package kubernetes

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/glob"
)

const defaultRows = 200

// table is the result of k8s_list.
type table struct {
	Kind      string           `json:"kind"`
	Namespace string           `json:"namespace"`
	Columns   []string         `json:"columns"`
	Rows      []jsontext.Value `json:"rows"`
	Cursor    string           `json:"cursor,omitempty"`
}

// collection has no namespace where the call is for all of them.
func (v visit) collection(ctx context.Context, args *kubernetesv1.List) (cluster.Ref, error) {
	kind, err := v.api.Kind(ctx, args.GetKind(), args.GetGroup())
	if err != nil || kind.Namespaced && args.GetNamespace() == everyNamespace {
		return cluster.Ref{Kind: kind}, err
	}
	return v.enter(kind, args.GetNamespace())
}

// list has a cursor of the form NAMESPACE:TOKEN, where the token is the server's own.
func (c *component) list(ctx context.Context, call kit.Call, args *kubernetesv1.List) (kit.Result, error) {
	v := c.visit(call)
	ref, err := v.collection(ctx, args)
	if err != nil {
		return kit.Result{}, err
	}
	out, namespaces := table{Kind: ref.Kind.Name, Namespace: ref.Scope(), Columns: []string{}}, []string{ref.Namespace}
	across := ref.Kind.Namespaced && ref.Namespace == ""
	if across {
		out.Namespace = everyNamespace
		if namespaces, err = v.namespacesInScope(ctx); err != nil {
			return kit.Result{}, err
		}
	}
	from, token, isCursor := strings.Cut(args.GetCursor(), ":")
	if args.GetCursor() != "" && (!isCursor || !slices.Contains(namespaces, from)) {
		return kit.Result{}, kit.Invalidf("cursor: is not from the previous page of this list; start again without it")
	}
	room, rows := v.MaxBytes-2*headroom, int(cmp.Or(args.GetLimit(), defaultRows))
	for _, ref.Namespace = range namespaces[max(0, slices.Index(namespaces, from)):] {
		var p page
		if len(out.Rows) < rows {
			if p, err = v.fittingPage(ctx, pageRequest{ref, args, across, token}, rows-len(out.Rows), room); err != nil {
				return kit.Result{}, err
			}
			out.Rows, room = append(out.Rows, p.rows...), room-p.bytes
		}
		if p.columns == nil && len(out.Rows) == 0 {
			return kit.Result{}, kit.Rejectedf("one row is over the cap of %d bytes; use k8s_get", v.MaxBytes)
		} else if p.columns == nil {
			out.Cursor = ref.Namespace + ":" + token
			break
		}
		if out.Columns, token = p.columns, ""; p.next != "" {
			out.Cursor = ref.Namespace + ":" + p.next
			break
		}
	}
	return kit.Result{Value: out, Truncated: out.Cursor != ""}, nil
}

// namespacesInScope returns "" for all. Nothing outside the scope is ever asked for.
func (v visit) namespacesInScope(ctx context.Context) ([]string, error) {
	if v.Scope.All() {
		return []string{""}, nil
	}
	names := slices.DeleteFunc(slices.Clone(v.Scope), func(pattern string) bool { return pattern == glob.Cluster })
	if slices.ContainsFunc(names, func(pattern string) bool { return strings.Contains(pattern, "*") }) {
		kind, err := v.api.Exactly(ctx, "v1", "Namespace")
		if names = nil; err == nil {
			err = v.api.Each(ctx, cluster.Ref{Kind: kind}, cluster.Listing{MetadataOnly: true}, func(namespace tree.Map) { names = append(names, namespace.Name()) })
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !v.Scope.Match(name) || !isNamespaceName(name) }), nil
}

type pageRequest struct {
	ref           cluster.Ref
	args          *kubernetesv1.List
	withNamespace bool
	token         string
}

type page struct {
	columns []string
	rows    []jsontext.Value
	bytes   int
	next    string
}

// fittingPage asks again for fewer rows where they don't fit, since only the
// server can make a cursor. It returns no columns if not even one row fits.
func (v visit) fittingPage(ctx context.Context, r pageRequest, rows, room int) (page, error) {
	for rows > 0 {
		p, err := v.fetchPage(ctx, r, rows)
		if err != nil || p.bytes <= room {
			return p, err
		}
		if len(p.rows) > rows {
			return p, kit.Rejectedf("the server can't give %s in pages, and all of them are over the cap; use a selector", r.ref.Kind.Resource)
		}
		for p.bytes > room && len(p.rows) > 0 {
			last := len(p.rows) - 1
			p.rows, p.bytes = p.rows[:last], p.bytes-len(p.rows[last])-1
		}
		rows = len(p.rows)
	}
	return page{}, nil
}

// serverTable is what kubectl get prints from.
type serverTable struct {
	Kind     string
	Metadata struct{ Continue string }
	Columns  []struct {
		Name     string
		Priority int
	} `json:"columnDefinitions"`
	Rows []struct {
		Cells  []jsontext.Value
		Object struct{ Metadata struct{ Namespace string } }
	}
}

func (v visit) fetchPage(ctx context.Context, r pageRequest, rows int) (p page, _ error) {
	query := url.Values{"limit": {strconv.Itoa(rows)}, "continue": {r.token}, "includeObject": {"None"}, "labelSelector": {r.args.GetLabelSelector()}, "fieldSelector": {r.args.GetFieldSelector()}}
	if r.withNamespace && r.ref.Namespace == "" {
		query.Set("includeObject", "Metadata")
	}
	text, err := v.api.Bytes(ctx, cluster.Request{Path: r.ref.Path(), Query: query, Accept: "application/json;as=Table;g=meta.k8s.io;v=v1"})
	if cluster.RefusedWith(err, http.StatusGone) != nil {
		return p, kit.Invalidf("cursor: has expired; start again without it")
	}
	var t serverTable
	if err == nil {
		err = json.Unmarshal(text, &t, json.MatchCaseInsensitiveNames(true))
	}
	if err == nil && t.Kind != "Table" {
		err = kit.Rejectedf("the server has no table for %s; use k8s_get", r.ref.Kind.Resource)
	}
	if err != nil {
		return p, err
	}
	var shown []int
	if p.next, p.columns = t.Metadata.Continue, []string{}; r.withNamespace {
		p.columns = []string{"Namespace"}
	}
	for i, column := range t.Columns {
		if column.Priority == 0 || r.args.GetWide() {
			shown, p.columns = append(shown, i), append(p.columns, column.Name)
		}
	}
	for _, row := range t.Rows {
		cells := []byte{'['}
		if r.withNamespace {
			cells = append(strconv.AppendQuote(cells, cmp.Or(r.ref.Namespace, row.Object.Metadata.Namespace)), ',')
		}
		if len(shown) == 0 || len(row.Cells) < len(t.Columns) {
			return p, kit.Unavailablef("the server's table of %s lacks cells", r.ref.Kind.Resource)
		}
		for _, i := range shown {
			cells = append(append(cells, row.Cells[i]...), ',')
		}
		cells[len(cells)-1] = ']'
		p.rows, p.bytes = append(p.rows, cells), p.bytes+len(cells)+1
	}
	return p, nil
}
