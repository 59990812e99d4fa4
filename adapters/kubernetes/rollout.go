package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
)

// wait is why a change hasn't taken hold. The zero value means that it has.
type wait struct {
	reason  string
	givenUp bool
}

func (v visit) waitFor(ctx context.Context, s *step) wait {
	newPods := s.changes("/spec/template")
	switch {
	case s.live == nil:
	case s.wasDeletion():
		if s.live.Text("metadata", "deletionTimestamp") != "" {
			return wait{reason: fmt.Sprint("is still terminating; its finalizers are ", append(s.live.List("metadata", "finalizers"), s.live.List("spec", "finalizers")...))}
		}
	case s.Kind.Is("Pod") && s.changes("/spec/containers"):
		if runsOldImage(s) {
			return wait{reason: "still runs its old image"}
		}
		return wait{troubleOf(s.live), s.live.Text("status", "phase") == "Failed"}
	case s.Kind.Is(crdKind) && condition(s.live, "Established").Text("status") != "True":
		return wait{reason: "is not established yet"}
	case newPods || s.changes(replicasPointer) || s.changes("/spec/paused") && !s.live.Bool("spec", "paused"):
		w := rolloutOf(s.Kind, s.live, newPods)
		if w.reason != "" {
			w.reason = strings.TrimSuffix(w.reason+"; "+cmp.Or(condition(s.live, "ReplicaFailure").Text("message"), v.podTrouble(ctx, s)), "; ")
		}
		return w
	}
	return wait{}
}

// rolloutOf judges as kubectl rollout status does.
func rolloutOf(kind *cluster.Kind, workload tree.Map, newPods bool) (w wait) {
	spec, status := workload.Map("spec"), workload.Map("status")
	wanted, present := spec.Int("replicas"), status.Int("replicas")
	toUpdate, updated, available := wanted, status.Int("updatedReplicas"), status.Int("availableReplicas")
	switch kind.ID() {
	case "Deployment.apps":
		if spec.Bool("paused") && !newPods {
			toUpdate = 0
		}
	case "StatefulSet.apps":
		toUpdate -= spec.Int("updateStrategy", "rollingUpdate", "partition")
	case "DaemonSet.apps":
		wanted, updated, available = status.Int("desiredNumberScheduled"), status.Int("updatedNumberScheduled"), status.Int("numberAvailable")
		toUpdate, present = wanted, wanted
	case "ReplicaSet.apps", "ReplicationController":
		toUpdate = 0
	default:
		return w
	}
	switch {
	case status.Int("observedGeneration") < workload.Int("metadata", "generation"):
		return wait{reason: "its controller hasn't seen the change yet"}
	case updated < toUpdate && spec.Text("updateStrategy", "type") != "OnDelete":
		w.reason = fmt.Sprintf("%d of %d pods are updated", updated, toUpdate)
	case present > wanted:
		w.reason = fmt.Sprintf("%d old pods are still there", present-wanted)
	case available < wanted:
		w.reason = fmt.Sprintf("%d of %d pods are available", available, wanted)
	default:
		return w
	}
	// After a rollback, the failure of the rollout before it stands for a while.
	if progress := condition(workload, "Progressing"); progress.Text("reason") == "ProgressDeadlineExceeded" && progress.Text("lastUpdateTime") > lastWritten(workload) {
		return wait{"its rollout has passed its progress deadline: " + w.reason, true}
	}
	if spec.Bool("paused") && newPods {
		return wait{"it is paused: " + w.reason, true}
	}
	return w
}

// lastWritten is a time in UTC, to the second.
func lastWritten(object tree.Map) (last string) {
	for _, entry := range object.Maps("metadata", "managedFields") {
		if entry.Text("manager") == fieldManager {
			last = max(last, entry.Text("time"))
		}
	}
	return last
}

// runsOldImage is needed because a pod stays ready until its kubelet has seen the change.
func runsOldImage(s *step) bool {
	for i, was := range s.before.Maps("spec", "containers") {
		old, wanted := was.Text("image"), s.live.Text("spec", "containers", strconv.Itoa(i), "image")
		for _, running := range s.live.Maps("status", "containerStatuses") {
			if image := strings.TrimSuffix(running.Text("image"), ":latest"); running.Text("name") == was.Text("name") && old != wanted &&
				strings.HasSuffix("/"+image, "/"+strings.TrimSuffix(old, ":latest")) {
				return true
			}
		}
	}
	return false
}

func condition(object tree.Map, name string) tree.Map {
	for _, each := range object.Maps("status", "conditions") {
		if each.Text("type") == name {
			return each
		}
	}
	return nil
}

// podTrouble tells of the newest of a workload's pods that isn't ready, as far as it can be read.
func (v visit) podTrouble(ctx context.Context, s *step) (trouble string) {
	var pods map[string]any
	_ = v.api.Do(ctx, cluster.Request{
		Path: "/api/v1/namespaces/" + s.Namespace + "/pods", Query: url.Values{"labelSelector": {selectorOf(s.live)}, "limit": {"100"}},
	}, &pods)
	var newest string
	for _, pod := range tree.Map(pods).Maps("items") {
		if made := pod.Text("metadata", "creationTimestamp"); troubleOf(pod) != "" && made >= newest && strings.HasPrefix(pod.Name(), s.Name+"-") {
			newest, trouble = made, "pod "+pod.Name()+" "+troubleOf(pod)
		}
	}
	return trouble
}

// troubleOf leaves out what a container itself wrote as it ended, which could be a secret.
func troubleOf(pod tree.Map) string {
	if condition(pod, "Ready").Text("status") == "True" || pod.Text("status", "phase") == "Succeeded" {
		return ""
	}
	for _, container := range slices.Concat(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")) {
		if waiting := container.Map("state", "waiting"); waiting != nil {
			return strings.TrimSuffix(fmt.Sprintf("has its container %s in %s: %.300s", container.Text("name"), waiting.Text("reason"), waiting.Text("message")), ": ")
		}
	}
	if scheduled := condition(pod, "PodScheduled"); scheduled.Text("status") == "False" {
		return fmt.Sprintf("can't be scheduled: %.300s", scheduled.Text("message"))
	}
	return "is " + pod.Text("status", "phase") + " and not ready"
}
