package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
)

const (
	crdKind      = "CustomResourceDefinition.apiextensions.k8s.io"
	argoTracking = "argocd.argoproj.io/tracking-id"
)

// facts reads only what matters for this change, so that the lack of a right to the rest costs no approval.
func (r *surroundings) facts(ctx context.Context, s *step) *kubernetesv1.ObjectFacts {
	f := &kubernetesv1.ObjectFacts{
		Operation: s.operation(), Kind: s.Kind.Name, Group: s.Kind.Group, Namespace: s.Scope(), Name: s.Name,
		Labels: labelsOf(s.live, s.result), ReplacesPods: replacesPods(s), TakesFieldsFrom: s.takenFrom,
	}
	subject := s.live
	if subject == nil {
		subject = s.result
	}
	for _, reference := range subject.Maps("metadata", "ownerReferences") {
		f.Owners = append(f.Owners, reference.Text("kind")+"/"+reference.Text("name"))
	}
	f.ManagedBy, f.ManagedIn = managerOf(subject)
	look := func(name string, into *[]string, matters bool, find func(context.Context, *step) ([]string, error)) {
		if !matters {
			return
		}
		found, err := find(ctx, s)
		if *into = sortedSet(found); err != nil {
			f.Unknown = append(f.Unknown, name)
		}
	}
	if pointer, known := r.replicasOf(ctx, s.Kind, subject); !known {
		f.Unknown = append(f.Unknown, "replicas")
	} else if pointer != "" {
		f.ReplicasBefore, f.ReplicasAfter = s.live.Int(tree.Steps(pointer)...), s.result.Int(tree.Steps(pointer)...)
	}
	look("autoscalers", &f.Autoscalers, s.Kind.Scalable && f.GetOperation() == "update" && f.GetReplicasBefore() != f.GetReplicasAfter(), r.autoscalers)
	look("consumers", &f.Consumers, s.Kind.Is("ConfigMap") && (s.changes("/data") || s.changes("/binaryData") || s.changes("/immutable")) || isSecret(s.Kind), r.consumers)
	look("dependants", &f.Dependants, s.Kind.Is("Service") && s.live != nil && s.changes("/spec"), r.dependants)
	look("takes_with_it", &f.TakesWithIt, s.deletes(), r.takenWith)
	look("pod_security", &f.PodSecurity, !samePodSpecs(s.live, s.result), podSecurity)
	f.NewSecrets = without(referenced(s.result, "Secret"), referenced(s.live, "Secret"))
	f.NewServiceAccounts = newAccounts(s)
	const mostNamed = 100
	if count := len(f.GetTakesWithIt()); count > mostNamed {
		slices.SortStableFunc(f.GetTakesWithIt(), func(a, b string) int { return cmp.Compare(weight(b), weight(a)) })
		f.TakesWithIt = append(f.TakesWithIt[:mostNamed], fmt.Sprintf("and %d more", count-mostNamed))
	}
	return f
}

// weight keeps claims in sight, since they make a deletion irreversible.
func weight(name string) int { return strings.Count(name, "PersistentVolumeClaim/") }

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func without(names, others []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) })
}

func labelsOf(objects ...tree.Map) (pairs []string) {
	for _, object := range objects {
		for _, labels := range []tree.Map{object.Map("metadata", "labels"), object.Map("spec", "template", "metadata", "labels")} {
			for key := range labels {
				pairs = append(pairs, key+"="+labels.Text(key))
			}
		}
	}
	return sortedSet(pairs)
}

func replacesPods(s *step) string {
	before, after := s.before.Map("spec", "template"), s.after.Map("spec", "template")
	switch {
	case s.before == nil || s.after == nil:
	case (after != nil || s.Kind.Is("Pod")) && !samePodSpecs(s.before, s.after):
		return "rollout"
	case len(podsIn(after)) > 0 && !reflect.DeepEqual(before, after):
		return "restart"
	}
	return ""
}

// managerOf reads the marks that each tool leaves on what it manages.
func managerOf(object tree.Map) (by, in string) {
	labels, annotations := object.Map("metadata", "labels"), object.Map("metadata", "annotations")
	application, _, _ := strings.Cut(annotations.Text(argoTracking), ":")
	if application = cmp.Or(application, labels.Text("argocd.argoproj.io/instance")); application != "" {
		return "argocd", application
	}
	for _, controller := range []string{"kustomize", "helm"} {
		if name := labels.Text(controller + ".toolkit.fluxcd.io/name"); name != "" {
			return "flux", strings.TrimPrefix(labels.Text(controller+".toolkit.fluxcd.io/namespace")+"/"+name, "/")
		}
	}
	for _, entry := range object.Maps("metadata", "managedFields") {
		switch manager := entry.Text("manager"); {
		case strings.HasPrefix(manager, "argocd"):
			return "argocd", labels.Text("app.kubernetes.io/instance")
		case manager == "kustomize-controller" || manager == "helm-controller":
			return "flux", ""
		}
	}
	return strings.ToLower(labels.Text("app.kubernetes.io/managed-by")), annotations.Text("meta.helm.sh/release-name")
}

// replicasOf points to the field that says how many pods a kind asks for, if it has one.
func (v visit) replicasOf(ctx context.Context, kind *cluster.Kind, object tree.Map) (pointer string, known bool) {
	switch {
	case kind.Is("HorizontalPodAutoscaler.autoscaling"):
		return "/spec/maxReplicas", true
	case kind.Is("ScaledObject.keda.sh"):
		return "/spec/maxReplicaCount", true
	case kind.Is("Job.batch"):
		return "/spec/parallelism", true
	case kind.Is("CronJob.batch"):
		return "/spec/jobTemplate/spec/parallelism", true
	case !kind.Scalable:
		return "", true
	case !strings.Contains(kind.Group, "."):
		return replicasPointer, true
	}
	var crd map[string]any
	if v.api.Do(ctx, cluster.Request{Path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + kind.Resource + "." + kind.Group}, &crd) == nil {
		for _, version := range tree.Map(crd).Maps("spec", "versions") {
			if version.Text("name") == kind.Version {
				return strings.ReplaceAll(version.Text("subresources", "scale", "specReplicasPath"), ".", "/"), true
			}
		}
	}
	_, usual := object.Lookup("spec", "replicas")
	return replicasPointer, usual
}
