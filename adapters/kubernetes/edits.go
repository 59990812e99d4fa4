package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/glob"
)

const (
	restartedAt = "/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt"
	// restartTime stands in a preview for a time that isn't known yet.
	restartTime = "(the time of the restart)"
)

// edit is what a call asks of one object: to apply a manifest, to patch it, or else to delete it.
type edit struct {
	cluster.Ref
	manifest tree.Map
	force    bool
	// patch gives an object to merge, or a list of operations.
	patch func(ctx context.Context, live tree.Map, rehearsal bool) (any, error)
}

func (e edit) deletes() bool { return e.manifest == nil && e.patch == nil }

func fixed(patch any) func(context.Context, tree.Map, bool) (any, error) {
	return func(context.Context, tree.Map, bool) (any, error) { return patch, nil }
}

func hasRollouts(kind *cluster.Kind) bool {
	return kind.Is("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps")
}

func (v visit) edits(ctx context.Context, args proto.Message) ([]edit, error) {
	if args, ok := args.(*kubernetesv1.Apply); ok {
		return v.applyEdits(ctx, args)
	}
	ref, err := v.locate(ctx, args.(objectArgs))
	if err != nil {
		return nil, err
	}
	e := edit{Ref: ref}
	switch args := args.(type) {
	case *kubernetesv1.Patch:
		var patch any
		patch, err = v.parsePatch(ref, args.GetPatch())
		e.patch = fixed(patch)
	case *kubernetesv1.Scale:
		e.patch = func(ctx context.Context, live tree.Map, _ bool) (any, error) {
			pointer, known := v.replicasOf(ctx, ref.Kind, live)
			if !ref.Kind.Scalable || !known {
				return nil, kit.Invalidf("kind: a %s can't be scaled, or the adapter may not read the CRD that says how", ref.Kind.Name)
			}
			return tree.Nest(pointer, int64(args.GetReplicas())).Value(), nil
		}
	case *kubernetesv1.Restart:
		e.patch, err = restart, needRollouts(ref.Kind)
	case *kubernetesv1.Rollback:
		e.patch, err = v.rollback(ref, int64(args.GetRevision())), needRollouts(ref.Kind)
	}
	return []edit{e}, cmp.Or(err, v.mayChange(ref))
}

func needRollouts(kind *cluster.Kind) error {
	if !hasRollouts(kind) {
		return kit.Invalidf("kind: must be Deployment, StatefulSet or DaemonSet, not %s", kind.Name)
	}
	return nil
}

func restart(_ context.Context, _ tree.Map, rehearsal bool) (any, error) {
	if rehearsal {
		return tree.Nest(restartedAt, restartTime).Value(), nil
	}
	return tree.Nest(restartedAt, time.Now().UTC().Format(time.RFC3339Nano)).Value(), nil
}

// mayChange knows that a change to a namespace reaches what is in it.
func (v visit) mayChange(ref cluster.Ref) error {
	if ref.Kind.Is("Namespace") && !v.Scope.Match(ref.Name) {
		return kit.OutOfScopef("the namespace %q is outside your scope", ref.Name)
	}
	return nil
}

func (v visit) applyEdits(ctx context.Context, args *kubernetesv1.Apply) (edits []edit, _ error) {
	if len(args.GetRestore()) > 0 {
		return v.restoreEdits(ctx, args)
	}
	objects, err := parseManifest(args.GetManifest())
	if err != nil {
		return nil, err
	}
	for i, object := range objects {
		ref, err := v.placeObject(ctx, object, args.GetNamespace())
		if err == nil && slices.ContainsFunc(edits, func(e edit) bool { return e.Kind.Group == ref.Kind.Group && e.String() == ref.String() }) {
			err = kit.Invalidf("%s is there twice", ref)
		}
		if err != nil {
			return nil, fmt.Errorf("manifest: object %d: %w", i+1, err)
		}
		edits = append(edits, edit{Ref: ref, manifest: object, force: args.GetForce()})
	}
	return edits, nil
}

// placeObject gives a manifest's object its namespace, and takes out what k8s_get added.
func (v visit) placeObject(ctx context.Context, object tree.Map, given string) (cluster.Ref, error) {
	kind, err := v.api.Exactly(ctx, object.Text("apiVersion"), object.Text("kind"))
	if err != nil {
		return cluster.Ref{}, err
	}
	if given == everyNamespace || given == glob.Cluster {
		given = ""
	}
	metadata := object.Map("metadata")
	own, isText := metadata["namespace"].(string)
	if !isText && metadata["namespace"] != nil {
		return cluster.Ref{}, kit.Invalidf("metadata.namespace must be text; put it in quotes")
	}
	if kind.Namespaced && own != "" && given != "" && own != given {
		return cluster.Ref{}, kit.Invalidf("its namespace is %.80q, but the call's is %.80q", own, given)
	}
	ref, err := v.place(kind, cmp.Or(own, given), object.Name())
	if err != nil {
		return ref, err
	}
	version := metadata["resourceVersion"]
	if dropBookkeeping(object); version != nil {
		metadata["resourceVersion"] = version // the caller's own precondition
	}
	if delete(metadata, "namespace"); kind.Namespaced {
		metadata["namespace"] = ref.Namespace
	}
	if kind.Is("Service") {
		dropBlanks(object)
	} else if isSecret(kind) {
		err = checkSecretRequest(ref.String(), object)
	}
	return ref, cmp.Or(err, v.mayChange(ref))
}

// restoreEdits can delete, which a grant of k8s_apply must not let a caller ask for.
func (v visit) restoreEdits(ctx context.Context, args *kubernetesv1.Apply) (edits []edit, _ error) {
	if !v.Undo {
		return nil, kit.Invalidf("restore: only an undo has this; undo the action by its id")
	}
	for _, restore := range args.GetRestore() {
		kind, err := v.api.Exactly(ctx, apiVersion(restore.GetGroup(), restore.GetVersion()), restore.GetKind())
		if err != nil {
			return nil, err
		}
		var e edit
		if e.Ref, err = v.place(kind, restore.GetNamespace(), restore.GetName()); err == nil && restore.GetPatch().GetText() != "" {
			var patch any
			patch, err = v.parsePatch(e.Ref, restore.GetPatch())
			e.patch = fixed(patch)
		}
		if err != nil {
			return nil, err
		}
		edits = append(edits, e)
	}
	return edits, nil
}

func apiVersion(group, version string) string { return strings.TrimPrefix(group+"/"+version, "/") }
