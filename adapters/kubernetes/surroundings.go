package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
)

var (
	workloadKinds = []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "CronJob.batch", "Job.batch", "Pod"}
	ownedKinds    = append([]string{"PersistentVolumeClaim", "Service", "ConfigMap"}, workloadKinds...)
	routeKinds    = []string{"Ingress.networking.k8s.io", "HTTPRoute.gateway.networking.k8s.io", "GRPCRoute.gateway.networking.k8s.io", "StatefulSet.apps"}
)

// surroundings finds what else in a namespace a change bears on. One preview lists each kind once.
type surroundings struct {
	visit
	listed map[listKey]listed
}

type listKey struct {
	path         string
	metadataOnly bool
}

type listed struct {
	neighbours []neighbour
	err        error
}

// neighbour is the little that is kept of a listed object.
type neighbour struct {
	// name is KIND/NAME, as is each of uses.
	name, uid string
	uses      []string
	owners    []string
	// standsAlone is false for a pod or the like that is counted with its workload, or is over.
	standsAlone bool
}

func newSurroundings(v visit) *surroundings { return &surroundings{v, map[listKey]listed{}} }

// list returns what it could read, and an error if that isn't everything. A kind that the cluster lacks has no objects.
func (r *surroundings) list(ctx context.Context, namespace string, metadataOnly bool, wanted func(*cluster.Kind) bool) (all []neighbour, _ error) {
	kinds, err := r.api.Listable(ctx, false)
	kinds = slices.DeleteFunc(kinds, func(kind *cluster.Kind) bool { return !wanted(kind) })
	lists, keys := make([]listed, len(kinds)), make([]listKey, len(kinds))
	err = cmp.Or(err, sideBySide(len(kinds), func(i int) error {
		collection, known := cluster.Ref{Kind: kinds[i], Namespace: namespace}, false
		keys[i] = listKey{collection.Path(), metadataOnly}
		if lists[i], known = r.listed[keys[i]]; !known {
			lists[i].err = r.api.Each(ctx, collection, cluster.Listing{MetadataOnly: metadataOnly}, func(object tree.Map) {
				lists[i].neighbours = append(lists[i].neighbours, neighbourOf(kinds[i], object))
			})
		}
		return lists[i].err
	}))
	for i, each := range lists {
		r.listed[keys[i]], all = each, append(all, each.neighbours...)
	}
	return all, err
}

func neighbourOf(kind *cluster.Kind, object tree.Map) neighbour {
	n := neighbour{name: kind.Name + "/" + object.Name(), uid: object.UID()}
	for _, reference := range object.Maps("metadata", "ownerReferences") {
		n.owners = append(n.owners, reference.Text("uid"))
	}
	controller := controllerOf(object)
	group, _, _ := strings.Cut(controller.Text("apiVersion"), "/")
	retired := controller != nil && kind.Is("ReplicaSet.apps") && object.Int("spec", "replicas") == 0
	n.standsAlone = !retired && !slices.Contains(workloadKinds, controller.Text("kind")+"."+group)

	for _, used := range []string{"ConfigMap", "Secret"} {
		for _, name := range referenced(object, used) {
			n.uses = append(n.uses, used+"/"+name)
		}
	}
	tree.Walk("spec", object["spec"], func(key string, node tree.Map) {
		switch key {
		case "scaleTargetRef":
			n.uses = append(n.uses, node.Text("kind")+"/"+node.Text("name"))
		case "service", "backendRefs":
			n.uses = append(n.uses, "Service/"+node.Text("name"))
		case "spec":
			n.uses = append(n.uses, "Service/"+node.Text("serviceName"))
		}
	})
	return n
}

func (r *surroundings) users(ctx context.Context, s *step, kinds ...string) (names []string, _ error) {
	all, err := r.list(ctx, s.Namespace, false, func(kind *cluster.Kind) bool { return kind.Is(kinds...) })
	for _, n := range all {
		if n.standsAlone && slices.Contains(n.uses, s.Kind.Name+"/"+s.Name) {
			names = append(names, n.name)
		}
	}
	return names, err
}

func (r *surroundings) autoscalers(ctx context.Context, s *step) ([]string, error) {
	return r.users(ctx, s, "HorizontalPodAutoscaler.autoscaling")
}

func (r *surroundings) consumers(ctx context.Context, s *step) ([]string, error) {
	return r.users(ctx, s, workloadKinds...)
}

func (r *surroundings) dependants(ctx context.Context, s *step) ([]string, error) {
	return r.users(ctx, s, routeKinds...)
}

// takenWith names a namespace's contents, or what an object owns, however far down.
func (r *surroundings) takenWith(ctx context.Context, s *step) (names []string, _ error) {
	switch {
	case s.Kind.Is("Namespace"):
		all, err := r.list(ctx, s.Name, true, func(kind *cluster.Kind) bool { return kind.Namespaced && kind.Name != "Event" })
		for _, n := range all {
			names = append(names, n.name)
		}
		return names, err
	case s.Kind.Is(crdKind):
		return []string{"every " + s.live.Text("spec", "names", "kind") + " in the cluster"}, nil
	case s.Namespace == "":
		return nil, errors.New("what it owns could be in any namespace")
	}
	all, err := r.list(ctx, s.Namespace, true, func(kind *cluster.Kind) bool { return kind.Is(ownedKinds...) })
	owned := map[string][]neighbour{}
	for _, n := range all {
		for _, uid := range n.owners {
			owned[uid] = append(owned[uid], n)
		}
	}
	for going := []string{s.live.UID()}; len(going) > 0; going = going[1:] {
		for _, n := range owned[going[0]] {
			names, going = append(names, n.name), append(going, n.uid)
		}
		delete(owned, going[0])
	}
	return names, err
}
