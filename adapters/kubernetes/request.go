package kubernetes

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
)

const fieldManager = "interlock"

// send makes an edit's one request, and returns the object that results. Unless it
// is a rehearsal, the server refuses it if the object is no longer exactly live.
func (v visit) send(ctx context.Context, api cluster.Session, s *step, rehearsal bool) (result tree.Map, err error) {
	request := cluster.Request{Method: http.MethodPatch, Path: s.Path(), Query: url.Values{"fieldManager": {fieldManager}, "fieldValidation": {"Strict"}}}
	// No object has the first version, so with it an apply can only create.
	precondition := map[string]any{"resourceVersion": "1"}
	if s.live != nil {
		precondition = map[string]any{"resourceVersion": s.live.Text("metadata", "resourceVersion"), "uid": s.live.UID()}
	}
	if rehearsal {
		request.Query.Set("dryRun", "All")
		clear(precondition)
	}
	switch {
	case s.deletes():
		// The server heeds the body's dryRun. The query's is for its audit log.
		options := map[string]any{"preconditions": precondition, "propagationPolicy": "Background", "dryRun": request.Query["dryRun"]}
		request.Method, request.ContentType, request.Body = http.MethodDelete, "application/json", options
		_, err = api.Bytes(ctx, request)
		return nil, v.discreet(s.Ref, err)
	case s.manifest != nil:
		request.Query.Set("force", strconv.FormatBool(s.forced))
		request.ContentType, request.Body = "application/apply-patch+yaml", withMetadata(s.manifest, precondition)
	default:
		patch, err := s.patch(ctx, s.live, rehearsal)
		if err != nil {
			return nil, kit.NothingChanged(err)
		}
		request.ContentType, request.Body = "application/strategic-merge-patch+json", withMetadata(tree.Of(patch), precondition)
		if operations, ok := patch.([]any); ok {
			if operations = slices.Clip(operations); !rehearsal {
				operations = append(operations, map[string]any{"op": "add", "path": "/metadata/resourceVersion", "value": precondition["resourceVersion"]})
			}
			request.ContentType, request.Body = "application/json-patch+json", operations
		}
	}
	err = api.Do(ctx, request, (*map[string]any)(&result))
	if cluster.RefusedWith(err, http.StatusUnsupportedMediaType) != nil { // a custom kind has no rules for merging lists
		request.ContentType = "application/merge-patch+json"
		err = api.Do(ctx, request, (*map[string]any)(&result))
	}
	return result, v.discreet(s.Ref, err)
}

func withMetadata(object, more tree.Map) tree.Map {
	if len(more) == 0 || object == nil {
		return object
	}
	out, metadata := maps.Clone(object), map[string]any{}
	maps.Copy(metadata, object.Map("metadata"))
	maps.Copy(metadata, more)
	out["metadata"] = metadata
	return out
}

var quotedObject = regexp.MustCompile(`(?s)Invalid value: "(\{|map\[).*": `)

// discreet is needed because the server's refusal of a patch can quote the whole object.
func (v visit) discreet(ref cluster.Ref, err error) error {
	hidden := isSecret(ref.Kind) || !v.ReadScope.Match(ref.Scope())
	refused, ok := errors.AsType[*cluster.Refusal](err)
	switch {
	case ok && hidden && refused.Code != http.StatusForbidden && refused.Code != http.StatusUnauthorized:
		refused.Message = "the API server refused the change as " + string(refused.Reason) + "; its words could quote what you may not read"
	case ok:
		refused.Message = quotedObject.ReplaceAllString(refused.Message, "")
	case err != nil && hidden:
		return errors.New("the API server failed, or gave no answer")
	}
	return err
}

var conflictWith = regexp.MustCompile(`^conflict with "([^"]*)"`)

// fieldOwners names the other managers whose fields an apply would change. It reports whether err is such a conflict.
func fieldOwners(err error) (managers []string, conflict bool) {
	refused := cluster.RefusedWith(err, http.StatusConflict)
	if refused == nil || refused.Details == nil {
		return nil, false
	}
	for _, cause := range refused.Details.Causes {
		manager := "another manager"
		if match := conflictWith.FindStringSubmatch(cause.Message); match != nil {
			manager = match[1]
		}
		conflict = conflict || cause.Type == metav1.CauseTypeFieldManagerConflict
		// The server takes Interlock's patches and its applies for two managers.
		if manager != fieldManager && !slices.Contains(managers, manager) {
			managers = append(managers, manager)
		}
	}
	slices.Sort(managers)
	return managers, conflict
}
