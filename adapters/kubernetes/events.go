package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/glob"
)

type event struct {
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Object  string    `json:"object"`
	Count   int64     `json:"count"`
	Message string    `json:"message"`
}

// eventsAbout returns the namespace's events, and the kind that they are to be about, spelt out.
func (v visit) eventsAbout(ctx context.Context, args *kubernetesv1.Events) (_ cluster.Ref, about string, _ error) {
	if args.GetKind() != "" {
		kind, err := v.api.Kind(ctx, args.GetKind(), "")
		if err != nil {
			return cluster.Ref{}, "", err
		}
		if about = kind.Name; kind.Custom() {
			about = kind.ID() // so that it resolves again
		}
	}
	kind, err := v.api.Exactly(ctx, "v1", "Event")
	if err != nil {
		return cluster.Ref{}, "", err
	}
	ref, err := v.enter(kind, args.GetNamespace())
	return ref, about, err
}

func (c *component) events(ctx context.Context, call kit.Call, args *kubernetesv1.Events) (kit.Result, error) {
	v := c.visit(call)
	ref, about, err := v.eventsAbout(ctx, args)
	if err != nil {
		return kit.Result{}, err
	}
	wanted := fields.Set{}
	if about != "" {
		wanted["involvedObject.kind"], _, _ = strings.Cut(about, ".")
	}
	if args.GetName() != "" {
		wanted["involvedObject.name"] = args.GetName()
	}
	if args.GetWarningsOnly() {
		wanted["type"] = "Warning"
	}
	var events []event
	err = v.api.Each(ctx, ref, cluster.Listing{Fields: fields.SelectorFromSet(wanted).String()}, func(e tree.Map) {
		// Those about nodes and volumes are kept in the namespace default.
		if v.Scope.Match(cmp.Or(e.Text("involvedObject", "namespace"), glob.Cluster)) {
			events = append(events, summarize(e))
		}
	})
	if err != nil {
		return kit.Result{}, err
	}
	slices.SortStableFunc(events, func(a, b event) int { return b.Time.Compare(a.Time) })
	start, err := offset(args.GetCursor(), len(events))
	if err := cmp.Or(err, v.hideProbeOutput(ctx, ref.Namespace, events[start:min(len(events), start+defaultRows)])); err != nil {
		return kit.Result{}, err
	}
	end := start
	for room := v.MaxBytes - headroom; end < min(len(events), start+defaultRows); end++ {
		events[end].Message = fmt.Sprintf("%.1500s", v.Redactor.Text(events[end].Message))
		if room -= encodedSize(events[end]) + 1; room < 0 {
			break
		}
	}
	out := map[string]any{"namespace": ref.Namespace, "events": events[start:end]}
	if end < len(events) {
		out["cursor"] = strconv.Itoa(end)
	}
	return kit.Result{Value: out, Truncated: end < len(events)}, nil
}

func summarize(e tree.Map) event {
	last, _ := time.Parse(time.RFC3339, cmp.Or(e.Text("series", "lastObservedTime"), e.Text("lastTimestamp"), e.Text("eventTime"), e.Text("metadata", "creationTimestamp")))
	return event{
		Time: last, Type: e.Text("type"), Reason: e.Text("reason"), Object: e.Text("involvedObject", "kind") + "/" + e.Text("involvedObject", "name"),
		Count: cmp.Or(e.Int("series", "count"), e.Int("count"), 1), Message: e.Text("message"),
	}
}
