package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/tool"
)

func mutation[A proto.Message](c *component) kit.Tool {
	return kit.Mutate(kit.Change[A]{
		Preview: func(ctx context.Context, call kit.Call, args A) (*kit.Preview, error) {
			return c.visit(call).preview(ctx, args)
		},
		Apply: func(ctx context.Context, call kit.Call, args A, digest string) (any, error) {
			return c.visit(call).apply(ctx, args, digest)
		},
		Observe: func(ctx context.Context, call kit.Call, args A, trail kit.Trail) (*kit.Observation, error) {
			return c.visit(call).observe(ctx, args, trail)
		},
	})
}

func (v visit) preview(ctx context.Context, args proto.Message) (*kit.Preview, error) {
	steps, err := v.rehearse(ctx, args, v.api.As(v.DryRunCredential, ""))
	if err != nil {
		return nil, err
	}
	before, after, facts := &kubernetesv1.State{}, &kubernetesv1.State{}, &kubernetesv1.Facts{}
	p := &kit.Preview{Digest: digestOf(steps, v.Undo), Before: before, After: after, Facts: facts}
	around := newSurroundings(v)
	var diff strings.Builder
	for _, s := range steps {
		before.Objects, after.Objects = append(before.Objects, s.state(s.before)), append(after.Objects, s.state(s.after))
		var found *kubernetesv1.ObjectFacts
		if len(s.changed) > 0 {
			found = around.facts(ctx, s)
			facts.Objects, p.Classes = append(facts.Objects, found), append(p.Classes, classesOf(s)...)
			p.Irreversible = p.Irreversible || v.destroys(s, found)
			diff.WriteString(v.diff(s))
		}
		p.Targets = append(p.Targets, targetsOf(s, found)...)
	}
	slices.Sort(p.Classes)
	p.Classes, p.Diff, p.Summary = slices.Compact(p.Classes), diff.String(), summary(args, steps, facts.GetObjects())
	if undo, _ := undoOf(args, steps); undo != nil && !p.Irreversible {
		p.Undoable = !v.hides(tool.Canonical(undo))
	}
	return p, nil
}

func (s *step) state(content tree.Map) *kubernetesv1.Object {
	return &kubernetesv1.Object{
		Kind: s.Kind.Name, Group: s.Kind.Group, Version: s.Kind.Version, Namespace: s.Scope(), Name: s.Name,
		Uid: s.live.UID(), Content: asJSON(content.Value()), Checked: s.changed,
	}
}

// targetsOf names a workload's pods too where they are replaced, so that later rules can count those.
func targetsOf(s *step, facts *kubernetesv1.ObjectFacts) []kit.Target {
	object := kit.Target{
		Namespace: s.Scope(), Kind: s.Kind.Name, Name: s.Name,
		ReadArgs: &kubernetesv1.Get{Kind: s.Kind.Name, Group: s.Kind.Group, Namespace: s.Scope(), Name: s.Name},
		Before:   map[string]any{"replicas": s.live.Int("spec", "replicas"), "labels": labelsOf(s.live)},
	}
	if facts != nil {
		object.Before = map[string]any{"replicas": facts.GetReplicasBefore(), "labels": facts.GetLabels()}
	}
	other := object
	switch {
	case facts.GetReplacesPods() != "":
		other.Kind, other.Name = facts.GetReplacesPods(), s.Kind.Name+"/"+s.Name
	case s.Kind.Is("Namespace"):
		other = kit.Target{Namespace: s.Name, Kind: "contents", Name: s.Name, Before: object.Before}
	default:
		return []kit.Target{object}
	}
	return []kit.Target{object, other}
}

func summary(args proto.Message, steps []*step, facts []*kubernetesv1.ObjectFacts) string {
	if len(steps) > 1 {
		counts := map[string]int{}
		for _, s := range steps {
			counts[s.operation()]++
		}
		var parts []string
		for _, operation := range []string{"create", "update", "delete", "unchanged"} {
			if counts[operation] > 0 {
				parts = append(parts, fmt.Sprint(counts[operation], " ", strings.Replace(operation, "te", "ted", 1)))
			}
		}
		return fmt.Sprintf("Apply %d objects: %s", len(steps), strings.Join(parts, ", "))
	}
	s := steps[0]
	if len(facts) == 0 {
		return fmt.Sprintf("Leave %s unchanged", s.Ref)
	}
	switch args.(type) {
	case *kubernetesv1.Scale:
		return fmt.Sprintf("Scale %s from %d to %d", s.Ref, facts[0].GetReplicasBefore(), facts[0].GetReplicasAfter())
	case *kubernetesv1.Restart:
		return fmt.Sprint("Restart ", s.Ref)
	case *kubernetesv1.Rollback:
		return fmt.Sprint("Roll back ", s.Ref)
	}
	return fmt.Sprint(strings.ToUpper(s.operation()[:1]), s.operation()[1:], " ", s.Ref)
}

func (v visit) diff(s *step) string {
	name := s.Scope() + "/" + s.Kind.ID() + "/" + s.Name
	return udiff.Unified("a/"+name, "b/"+name, v.asYAML(s.before), v.asYAML(s.after))
}

// asYAML redacts first, since a diff would break a secret of several lines apart.
func (v visit) asYAML(content tree.Map) string {
	var clean map[string]any
	if content == nil || json.Unmarshal([]byte(v.Redactor.JSON(asJSON(content).GetText())), &clean) != nil {
		return ""
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(clean); err != nil {
		return asJSON(clean).GetText() + "\n"
	}
	return text.String()
}
