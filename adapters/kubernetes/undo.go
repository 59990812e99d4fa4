package kubernetes

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// undoOf returns the call that takes steps back, or nil, and the steps that it is about.
// It uses the tool that made the change where it can, so that it needs no other grant.
func undoOf(args proto.Message, steps []*step) (proto.Message, []*step) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return len(s.changed) == 0 })
	if slices.Reverse(steps); len(steps) == 0 || slices.ContainsFunc(steps, holdsData) {
		return nil, nil
	}
	s := steps[0]
	kind, group, namespace, name := s.Kind.Name, s.Kind.Group, s.Scope(), s.Name
	switch args.(type) {
	case *kubernetesv1.Scale:
		if replicas, had := s.before.Lookup(tree.Steps(s.changed[0])...); had && len(s.changed) == 1 {
			count, _ := replicas.(int64)
			return &kubernetesv1.Scale{Kind: kind, Group: group, Namespace: namespace, Name: name, Replicas: new(uint32(count))}, steps //nolint:gosec // an int32 that is not negative
		}
	case *kubernetesv1.Rollback:
		return &kubernetesv1.Rollback{Kind: kind, Group: group, Namespace: namespace, Name: name}, steps
	case *kubernetesv1.Patch:
		return &kubernetesv1.Patch{Kind: kind, Group: group, Namespace: namespace, Name: name, Patch: s.reverse()}, steps
	case *kubernetesv1.Delete:
		// Its owner makes it again, and a pod or a job would run a second time.
		if s.before.List("metadata", "ownerReferences") == nil && !s.Kind.Is("Pod", "Job.batch") {
			return &kubernetesv1.Apply{Manifest: asJSON([]any{s.before})}, steps
		}
	case *kubernetesv1.Apply:
		return restoring(steps), steps
	}
	return nil, nil
}

func restoring(steps []*step) proto.Message {
	undo := &kubernetesv1.Apply{}
	for _, s := range steps {
		if s.after == nil {
			return nil
		}
		undo.Restore = append(undo.Restore, &kubernetesv1.Restore{Kind: s.Kind.Name, Group: s.Kind.Group, Version: s.Kind.Version, Namespace: s.Scope(), Name: s.Name, Patch: s.reverse()})
	}
	return undo
}

// reverse leaves alone what controllers have added since. It is nil for an object that was created.
func (s *step) reverse() *toolsv1.JSON {
	if s.before == nil {
		return nil
	}
	return asJSON(tree.Patch(s.after, tree.Overlay(s.after, s.before, s.changed)))
}
