package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
)

// step is an edit, with what a dry run found.
type step struct {
	edit
	// live and result are whole, and nil where there is no object.
	live, result tree.Map
	// before and after are their content.
	before, after tree.Map
	// changed points to where those differ.
	changed []string
	// forced means that the apply takes fields over: Interlock's own, or those of takenFrom.
	forced    bool
	takenFrom []string
}

func (s *step) operation() string {
	switch {
	case len(s.changed) == 0:
		return "unchanged"
	case s.before == nil:
		return "create"
	case s.after == nil:
		return "delete"
	}
	return "update"
}

func (s *step) changes(pointer string) bool {
	return slices.ContainsFunc(s.changed, func(changed string) bool { return tree.Within(changed, pointer) || tree.Within(pointer, changed) })
}

// rehearse has the server work out each edit of a call.
func (v visit) rehearse(ctx context.Context, args proto.Message, writer cluster.Session) ([]*step, error) {
	edits, err := v.edits(ctx, args)
	if err != nil {
		return nil, err
	}
	steps := make([]*step, len(edits))
	return steps, sideBySide(len(edits), func(i int) error {
		steps[i] = &step{edit: edits[i]}
		if err := v.rehearseStep(ctx, steps[i], writer); err != nil {
			return fmt.Errorf("%s: %w", edits[i], err)
		}
		return nil
	})
}

// sideBySide returns the error of the lowest number, whichever came first.
func sideBySide(count int, do func(int) error) error {
	const mostAtOnce = 8
	var group errgroup.Group
	group.SetLimit(mostAtOnce)
	errs := make([]error, count)
	for i := range count {
		group.Go(func() (err error) {
			defer func() { // the kit's recovery doesn't reach here
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("panic: %v", cause)
				}
			}()
			errs[i] = do(i)
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(errs...))
}

func (v visit) rehearseStep(ctx context.Context, s *step, writer cluster.Session) (err error) {
	const tries = 5
	for range tries {
		if s.live, err = v.api.Find(ctx, s.Ref); err != nil {
			return err
		}
		if s.live == nil && s.manifest == nil {
			return kit.Rejectedf("there is no such object")
		}
		if err := v.dryRun(ctx, s, writer); err != nil {
			return err
		}
		if steady, err := v.heldStill(ctx, s); err != nil || steady {
			return cmp.Or(err, s.compare())
		}
	}
	return kit.Unavailablef("it keeps changing; try again")
}

func (v visit) dryRun(ctx context.Context, s *step, writer cluster.Session) (err error) {
	s.forced = false
	s.result, err = v.send(ctx, writer, s, true)
	if s.takenFrom, s.forced = fieldOwners(err); !s.forced {
		s.takenFrom = nil
		return err
	}
	if len(s.takenFrom) > 0 && !s.force {
		return fmt.Errorf("%w\nLeave those fields out, use k8s_patch, or set force to take them over", err)
	}
	s.result, err = v.send(ctx, writer, s, true)
	return err
}

// heldStill reports whether the dry run began from the content that was read. Its status may have moved.
func (v visit) heldStill(ctx context.Context, s *step) (bool, error) {
	if s.deletes() || s.result.Text("metadata", "resourceVersion") == s.live.Text("metadata", "resourceVersion") {
		return true, nil
	}
	again, err := v.api.Find(ctx, s.Ref)
	return reflect.DeepEqual(contentOf(s.Kind, again), contentOf(s.Kind, s.live)), err
}

func (s *step) compare() error {
	if isSecret(s.Kind) && s.live != nil && !s.deletes() && !reflect.DeepEqual(s.live["data"], s.result["data"]) {
		return kit.Invalidf("a Secret's values can't be changed through Interlock")
	}
	s.before = contentOf(s.Kind, s.live)
	s.after = s.afterOf(s.result)
	// Controllers add to these, which is no reason to doubt the change.
	s.changed = tree.Differences(s.before, s.after, "", "/metadata", "/metadata/labels", "/metadata/annotations", "/spec")
	switch {
	case s.live == nil && s.manifest.Map("spec")["replicas"] == nil: // left for an autoscaler to set
		s.changed = slices.DeleteFunc(s.changed, func(pointer string) bool { return pointer == replicasPointer })
		delete(s.after.Map("spec"), "replicas")
	case !s.changes(replicasPointer) && owner(s.live, "f:spec", "f:replicas").Text("subresource") == "scale": // or each of its moves would void an approval
		delete(s.before.Map("spec"), "replicas")
		delete(s.after.Map("spec"), "replicas")
	}
	return nil
}

// digestOf covers the content of each object, and its replicas only where they are what changes.
// That of an undo also overlooks the marks that controllers put on an object just after a change.
func digestOf(steps []*step, undo bool) string {
	hash := sha256.New()
	for _, s := range steps {
		content := contentOf(s.Kind, s.live)
		if !slices.Contains(s.changed, replicasPointer) {
			delete(content.Map("spec"), "replicas")
		}
		for _, marks := range []string{"annotations", "finalizers"} {
			if undo && (s.wasDeletion() || !s.changes("/metadata/"+marks)) {
				delete(content.Map("metadata"), marks)
			}
		}
		var version string
		if isSecret(s.Kind) { // a hash of its values could be guessed at
			version = s.live.Text("metadata", "resourceVersion")
		}
		hash.Write([]byte(asJSON([]any{s.Path(), s.live.UID(), version, content.Value()}).GetText()))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
