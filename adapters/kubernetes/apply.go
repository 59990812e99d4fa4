package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

var errMoved = kit.StateChangedf("the object has changed since the preview")

type applied struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Operation string `json:"operation"`
}

// apply rehearses every object before it changes the first, since the server has no transactions.
func (v visit) apply(ctx context.Context, args proto.Message, digest string) (any, error) {
	steps, err := v.rehearse(ctx, args, v.api)
	if failure, ok := errors.AsType[*kit.Failure](err); ok && failure.Kind == adapterv1.FailureKind_FAILURE_KIND_REJECTED && !deniedAccess(err) {
		return nil, kit.StateChangedf("the change can't be made any more: %v", err)
	} else if err != nil {
		return nil, kit.NothingChanged(err)
	}
	if digestOf(steps, v.Undo) != digest {
		return nil, errMoved
	}
	var objects []applied
	var made []string
	for _, s := range steps {
		if len(s.changed) > 0 {
			if err := v.applyStep(ctx, s); err != nil && made == nil {
				return nil, fmt.Errorf("%s: %w", s.Ref, err)
			} else if err != nil {
				return nil, fmt.Errorf("%s failed: %s; the %d changes before it were made, of which the last was to %s", s.Ref, err.Error(), len(made), made[len(made)-1])
			}
			made = append(made, s.String())
		}
		objects = append(objects, applied{s.Kind.Name, s.Scope(), s.Name, s.operation()})
	}
	return map[string]any{"objects": objects}, nil
}

func deniedAccess(err error) bool {
	return cluster.RefusedWith(err, http.StatusForbidden) != nil || cluster.RefusedWith(err, http.StatusUnauthorized) != nil
}

// applyStep sends again only after a conflict, which changed nothing, and only if no more than the status has moved.
func (v visit) applyStep(ctx context.Context, s *step) error {
	for approved := digestOf([]*step{s}, v.Undo); ; {
		_, err := v.send(ctx, v.api, s, false)
		if _, owned := fieldOwners(err); owned && s.live != nil || cluster.RefusedWith(err, http.StatusConflict) == nil {
			return err
		}
		refused, sentOn := err, s.live.Text("metadata", "resourceVersion")
		if s.live, err = v.api.Find(ctx, s.Ref); err != nil {
			return kit.NothingChanged(err)
		}
		if digestOf([]*step{s}, v.Undo) != approved {
			return errMoved
		}
		if s.live.Text("metadata", "resourceVersion") == sentOn { // so the conflict is of another sort
			return refused
		}
	}
}
