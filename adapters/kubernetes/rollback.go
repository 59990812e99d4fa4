package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
)

// rollback takes as the previous revision the latest with another template,
// which holds even before the controller has renumbered them.
func (v visit) rollback(ref cluster.Ref, revision int64) func(context.Context, tree.Map, bool) (any, error) {
	return func(ctx context.Context, live tree.Map, _ bool) (any, error) {
		templates, err := v.history(ctx, ref, live)
		if err != nil {
			return nil, err
		}
		revisions := slices.Sorted(maps.Keys(templates))
		for _, each := range slices.Backward(revisions) {
			if each == revision || revision == 0 && !sameTemplate(templates[each], live.Map("spec", "template")) {
				return []any{map[string]any{"op": "replace", "path": "/spec/template", "value": templates[each]}}, nil
			}
		}
		wanted := "earlier revision"
		if revision != 0 {
			wanted = fmt.Sprint("revision ", revision)
		}
		return nil, kit.Rejectedf("%s has no %s; its revisions are %v", ref, wanted, revisions)
	}
}

// sameTemplate overlooks the null that older servers write.
func sameTemplate(a, b tree.Map) bool {
	a, b = a.Clone(), b.Clone()
	delete(a.Map("metadata"), "creationTimestamp")
	delete(b.Map("metadata"), "creationTimestamp")
	return reflect.DeepEqual(a, b)
}

// history returns a workload's pod templates by revision.
func (v visit) history(ctx context.Context, ref cluster.Ref, live tree.Map) (map[int64]tree.Map, error) {
	keeper := "ControllerRevision"
	if ref.Kind.Is("Deployment.apps") {
		keeper = "ReplicaSet"
	}
	kind, err := v.api.Exactly(ctx, "apps/v1", keeper)
	if err != nil {
		return nil, err
	}
	templates := map[int64]tree.Map{}
	err = v.api.Each(ctx, cluster.Ref{Kind: kind, Namespace: ref.Namespace}, cluster.Listing{Labels: selectorOf(live)}, func(kept tree.Map) {
		if controllerOf(kept).Text("uid") != live.UID() {
			return
		}
		revision, template := kept.Int("revision"), kept.Map("data", "spec", "template")
		if delete(template, "$patch"); template == nil {
			revision, _ = strconv.ParseInt(kept.Text("metadata", "annotations", revisionKey), 10, 64) // with none, it is the oldest
			template = kept.Map("spec", "template")
			delete(template.Map("metadata", "labels"), "pod-template-hash")
		}
		templates[revision] = template
	})
	return templates, err
}

// selectorOf may match more than a workload's own pods.
func selectorOf(workload tree.Map) string {
	set := labels.Set{}
	for key, value := range workload.Map("spec", "selector", "matchLabels") {
		set[key], _ = value.(string)
	}
	return set.String()
}

// controllerOf returns an owner reference, or nil.
func controllerOf(object tree.Map) tree.Map {
	for _, reference := range object.Maps("metadata", "ownerReferences") {
		if reference.Bool("controller") {
			return reference
		}
	}
	return nil
}
