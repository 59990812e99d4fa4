package kubernetes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
)

const (
	lastApplied     = "kubectl.kubernetes.io/last-applied-configuration"
	revisionKey     = "deployment.kubernetes.io/revision"
	replicasPointer = "/spec/replicas"
)

// bookkeeping are the annotations that change with no change to what an object means.
var bookkeeping = []string{
	lastApplied, revisionKey, "deployment.kubernetes.io/revision-history", "deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
	"deprecated.daemonset.template.generation", "endpoints.kubernetes.io/last-change-trigger-time",
	"autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics",
}

// dropBookkeeping takes from an object what the server and its controllers write.
func dropBookkeeping(object tree.Map) {
	delete(object, "status")
	metadata := object.Map("metadata")
	for _, key := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp", "selfLink"} {
		delete(metadata, key)
	}
	dropEntries(metadata, "annotations", func(key string, _ any) bool { return slices.Contains(bookkeeping, key) })
}

// touchesBookkeeping finds a patch that would change what no diff shows.
func touchesBookkeeping(patch any) bool {
	text := strings.ReplaceAll(asJSON(patch).GetText(), "~1", "/")
	_, touches := tree.Of(patch)["status"]
	for _, operation := range (tree.Map{"": patch}).Maps("") {
		steps := tree.Steps(operation.Text("path"))
		touches = touches || operation.Text("op") != "test" && (len(steps) == 0 || steps[0] == "status")
	}
	return touches || slices.ContainsFunc(append([]string{"managedFields"}, bookkeeping...), func(key string) bool { return strings.Contains(text, key) })
}

func dropEntries(parent tree.Map, key string, drop func(string, any) bool) {
	if maps.DeleteFunc(parent.Map(key), drop); len(parent.Map(key)) == 0 {
		delete(parent, key)
	}
}

// contentOf is an object as previews show it and digests cover it, without
// the names that a dry run and the real request would make up differently.
func contentOf(kind *cluster.Kind, object tree.Map) tree.Map {
	if object == nil {
		return nil
	}
	content := object.Clone()
	dropBookkeeping(content)
	hideSecret(kind, content)
	switch kind.ID() {
	case "Pod":
		dropTokenVolume(content.Map("spec"))
	case "Job.batch":
		isOwnUID := func(_ string, value any) bool { return value == object.UID() }
		dropEntries(content.Map("metadata"), "labels", isOwnUID)
		dropEntries(content.Map("spec", "template", "metadata"), "labels", isOwnUID)
		dropEntries(content.Map("spec", "selector"), "matchLabels", isOwnUID)
	}
	return content
}

// afterOf is the content of a step's object once it is changed, without the addresses and ports that the server has just picked for it.
func (s *step) afterOf(object tree.Map) tree.Map {
	content := contentOf(s.Kind, object)
	if !s.Kind.Is("Service") || object.List("metadata", "managedFields") == nil {
		return content
	}
	spec, had := content.Map("spec"), s.before.Map("spec")
	for _, key := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		if had[key] == nil && owner(object, "f:spec", "f:"+key) == nil {
			delete(spec, key)
		}
	}
	for _, port := range spec.Maps("ports") {
		kept := slices.ContainsFunc(had.Maps("ports"), func(old tree.Map) bool { return old["nodePort"] == port["nodePort"] })
		if !kept && owner(object, "f:spec", "f:ports", fmt.Sprintf(`k:{"port":%d,"protocol":%q}`, port.Int("port"), port.Text("protocol")), "f:nodePort") == nil {
			delete(port, "nodePort")
		}
	}
	return content
}

// dropBlanks takes out what charts write for "pick one", which would count as asked for.
func dropBlanks(service tree.Map) {
	for _, part := range append(service.Maps("spec", "ports"), service.Map("spec")) {
		for _, key := range []string{"clusterIP", "healthCheckNodePort", "nodePort"} {
			if value := part[key]; value == nil || value == "" || value == int64(0) {
				delete(part, key)
			}
		}
	}
}

// owner returns the entry of a manager that owns a field, or nil.
func owner(object tree.Map, field ...string) tree.Map {
	for _, entry := range object.Maps("metadata", "managedFields") {
		if _, owns := entry.Map("fieldsV1").Lookup(field...); owns {
			return entry
		}
	}
	return nil
}

// dropTokenVolume takes out the volume, with its random name, that admission adds to a pod.
func dropTokenVolume(spec tree.Map) {
	var name string
	for _, volume := range spec.Maps("volumes") {
		sources := volume.Maps("projected", "sources")
		if strings.HasPrefix(volume.Text("name"), "kube-api-access-") && len(sources) == 3 && sources[0].Map("serviceAccountToken") != nil &&
			sources[1].Text("configMap", "name") == "kube-root-ca.crt" && sources[2].Map("downwardAPI") != nil {
			name = volume.Text("name")
		}
	}
	drop := func(parent tree.Map, key string) {
		if kept := slices.DeleteFunc(parent.List(key), func(item any) bool { return tree.Of(item).Text("name") == name }); len(kept) > 0 {
			parent[key] = kept
		} else {
			delete(parent, key)
		}
	}
	drop(spec, "volumes")
	for _, container := range slices.Concat(spec.Maps("containers"), spec.Maps("initContainers")) {
		drop(container, "volumeMounts")
	}
}
