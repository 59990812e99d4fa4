package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/tool"
)

// observe gives each object as it was before, with what the cluster has now in the fields that were to change.
func (v visit) observe(ctx context.Context, args proto.Message, trail kit.Trail) (*kit.Observation, error) {
	state := &kubernetesv1.State{}
	if err := trail.DecodeBefore(state); err != nil {
		return nil, err
	}
	_, restarts := args.(*kubernetesv1.Restart)
	steps, waits := make([]*step, len(state.GetObjects())), make([]wait, len(state.GetObjects()))
	err := sideBySide(len(steps), func(i int) (err error) {
		object := state.GetObjects()[i]
		if steps[i], err = v.reread(ctx, object); err != nil {
			return err
		}
		s := steps[i]
		now := s.after.Clone()
		if at := tree.Steps(restartedAt); restarts && now.Text(at...) != s.before.Text(at...) {
			now = tree.Overlay(now, tree.Nest(restartedAt, restartTime), []string{restartedAt})
		}
		if object.Content = nil; now != nil {
			object.Content = asJSON(tree.Overlay(s.before, now, s.changed).Value())
		}
		if s.before != nil && s.live != nil {
			object.Uid = s.live.UID()
		}
		waits[i] = v.waitFor(ctx, s)
		return nil
	})
	if err != nil {
		return nil, err
	}
	o := &kit.Observation{State: state}
	for i, w := range waits {
		if w.reason != "" && !o.GivenUp && (o.Converging == "" || w.givenUp) {
			o.Converging, o.GivenUp = fmt.Sprintf("%s: %s", steps[i].Ref, w.reason), w.givenUp
		}
	}
	if undo, about := undoOf(args, steps); undo != nil && !v.hides(tool.Canonical(undo)) {
		o.Undo, o.UndoDigest = undo, undoDigest(about)
	}
	return o, nil
}

// reread returns a step whose live and after are the object as it is now.
func (v visit) reread(ctx context.Context, object *kubernetesv1.Object) (*step, error) {
	kind, err := v.api.Exactly(ctx, apiVersion(object.GetGroup(), object.GetVersion()), object.GetKind())
	if err != nil {
		return nil, err
	}
	s := &step{edit: edit{Ref: cluster.Ref{Kind: kind, Name: object.GetName()}}, changed: object.GetChecked()}
	if kind.Namespaced {
		s.Namespace = object.GetNamespace()
	}
	if err := json.Unmarshal([]byte(cmp.Or(object.GetContent().GetText(), "null")), (*map[string]any)(&s.before)); err != nil {
		return nil, err
	}
	if s.live, err = v.api.Find(ctx, s.Ref); s.wasDeletion() && s.live.UID() != object.GetUid() {
		s.live = nil // a controller may make another of the same name
	}
	s.after = s.afterOf(s.live)
	return s, err
}

func (s *step) wasDeletion() bool { return slices.Contains(s.changed, "") }

// undoDigest knows that the undo of a creation deletes, and so doesn't depend on the replicas.
func undoDigest(steps []*step) string {
	for _, s := range steps {
		if s.before == nil {
			s.changed = nil
		}
	}
	return digestOf(steps, true)
}
