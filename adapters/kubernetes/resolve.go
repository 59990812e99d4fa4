package kubernetes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/glob"
)

// everyNamespace stands in arguments for all that are in scope, or for several.
const everyNamespace = "*"

// resolve goes through the same functions as the tools do, so it can't disagree with them.
func (c *component) resolve(ctx context.Context, call kit.Call, args proto.Message) (namespaces []string, err error) {
	v := c.visit(call)
	var ref cluster.Ref
	switch args := args.(type) {
	case *kubernetesv1.Apply:
		return v.resolveApply(ctx, args)
	case *kubernetesv1.Logs:
		ref, err = v.pod(ctx, args)
		args.Namespace = ref.Namespace
		return []string{ref.Namespace}, err
	case *kubernetesv1.Events:
		ref, args.Kind, err = v.eventsAbout(ctx, args)
		args.Namespace = ref.Namespace
		return []string{ref.Namespace}, err
	case *kubernetesv1.List:
		if ref, err = v.collection(ctx, args); err == nil && ref.Kind.Namespaced && ref.Namespace == "" {
			spellOut(args, ref.Kind, everyNamespace)
			return nil, nil
		}
	case objectArgs:
		ref, err = v.locate(ctx, args)
	}
	if err != nil {
		return nil, err
	}
	if args, ok := args.(*kubernetesv1.Patch); ok {
		patch, err := v.parsePatch(ref, args.GetPatch())
		if err != nil {
			return nil, err
		}
		args.Patch = asJSON(patch)
	}
	spellOut(args, ref.Kind, ref.Scope())
	return []string{ref.Scope()}, nil
}

func (v visit) resolveApply(ctx context.Context, args *kubernetesv1.Apply) (namespaces []string, _ error) {
	edits, err := v.applyEdits(ctx, args)
	if err != nil {
		return nil, err
	}
	var objects []any
	for _, e := range edits {
		if !slices.Contains(namespaces, e.Scope()) {
			namespaces = append(namespaces, e.Scope())
		}
		if e.manifest != nil {
			objects = append(objects, e.manifest)
		}
	}
	if args.Namespace = everyNamespace; len(namespaces) == 1 {
		args.Namespace = namespaces[0]
	}
	if objects != nil {
		args.Manifest = asJSON(objects)
	}
	return namespaces, nil
}

func spellOut(args proto.Message, kind *cluster.Kind, namespace string) {
	m := args.ProtoReflect()
	for field, text := range map[protoreflect.Name]string{"kind": kind.Name, "group": kind.Group, "namespace": namespace} {
		m.Set(m.Descriptor().Fields().ByName(field), protoreflect.ValueOfString(text))
	}
}

// asJSON is for values that were decoded from JSON, and so always encode.
func asJSON(value any) *toolsv1.JSON {
	if value == nil {
		return nil
	}
	text, _ := kit.Encode(value)
	return &toolsv1.JSON{Text: string(text)}
}

// objectArgs are the arguments of a tool that is about one object.
type objectArgs interface {
	GetKind() string
	GetGroup() string
	GetNamespace() string
	GetName() string
}

func (v visit) locate(ctx context.Context, args objectArgs) (cluster.Ref, error) {
	kind, err := v.api.Kind(ctx, args.GetKind(), args.GetGroup())
	if err != nil {
		return cluster.Ref{}, err
	}
	return v.place(kind, args.GetNamespace(), args.GetName())
}

// place is the only way to a ref of one object, and checks that it is in scope.
func (v visit) place(kind *cluster.Kind, namespace, name string) (cluster.Ref, error) {
	if name == "" || name == "." || name == ".." || len(name) > validation.DNS1123SubdomainMaxLength || strings.ContainsAny(name, "/%*") {
		return cluster.Ref{}, kit.Invalidf("name: %.80q is not the name of one object", name)
	}
	ref, err := v.enter(kind, namespace)
	ref.Name = name
	return ref, err
}

func (v visit) enter(kind *cluster.Kind, namespace string) (cluster.Ref, error) {
	ref := cluster.Ref{Kind: kind}
	if kind.Namespaced {
		if ref.Namespace = cmp.Or(namespace, v.defaultNamespace); !isNamespaceName(ref.Namespace) {
			return ref, kit.Invalidf("namespace: %.80q is not the name of one namespace", namespace)
		}
	}
	switch {
	case v.Scope.Match(ref.Scope()):
		return ref, nil
	case !kind.Namespaced:
		return ref, kit.OutOfScopef("a %s lies in no namespace, so it takes a role whose namespaces list %q", kind.Name, glob.Cluster)
	}
	return ref, kit.OutOfScopef("the namespace %q is outside your scope, which is: %s", ref.Namespace, strings.Join(v.Scope, ", "))
}

func isNamespaceName(name string) bool { return validation.IsDNS1123Label(name) == nil }
