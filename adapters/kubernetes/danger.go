package kubernetes

import (
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/redact"
)

var (
	accessGroups = []string{"rbac.authorization.k8s.io", "admissionregistration.k8s.io", "certificates.k8s.io", "apiregistration.k8s.io"}
	// Any other finalizer stands for something that its controller will destroy.
	harmlessFinalizers = []string{"service.kubernetes.io/load-balancer-cleanup", "batch.kubernetes.io/job-tracking"}
)

// classesOf gives the approval classes of a change, which no setting can lift.
func classesOf(s *step) (classes []toolsv1.ApprovalClass) {
	for class, applies := range map[toolsv1.ApprovalClass]bool{
		// The garbage collector deletes an object whose owner doesn't exist.
		toolsv1.ApprovalClass_APPROVAL_CLASS_DELETE_DATA: s.after == nil || dropsVolumes(s) ||
			s.before != nil && (s.changes("/metadata/ownerReferences") || s.changes("/metadata/finalizers")),
		toolsv1.ApprovalClass_APPROVAL_CLASS_CHANGE_ACCESS:      slices.Contains(accessGroups, s.Kind.Group) || s.Kind.Is("ServiceAccount", "NetworkPolicy.networking.k8s.io"),
		toolsv1.ApprovalClass_APPROVAL_CLASS_CHANGE_CREDENTIALS: isSecret(s.Kind),
		toolsv1.ApprovalClass_APPROVAL_CLASS_CHANGE_SCHEMA:      s.Kind.Is(crdKind),
	} {
		if applies {
			classes = append(classes, class)
		}
	}
	return classes
}

// dropsVolumes reports whether a StatefulSet's own policy deletes claims on this change.
func dropsVolumes(s *step) bool {
	policy := func(of tree.Map, when string) bool {
		return of.Text("spec", "persistentVolumeClaimRetentionPolicy", when) == "Delete"
	}
	if s.after == nil {
		return policy(s.before, "whenDeleted")
	}
	return s.before != nil && policy(s.after, "whenScaled") && (!policy(s.before, "whenScaled") || s.changes("/spec/ordinals") ||
		s.changes(replicasPointer) && s.after.Int("spec", "replicas") < s.before.Int("spec", "replicas"))
}

// destroys reports whether a change loses what the state before doesn't hold.
func (v visit) destroys(s *step, facts *kubernetesv1.ObjectFacts) bool {
	if s.before == nil {
		return false
	}
	if holdsData(s) || slices.ContainsFunc(facts.GetTakesWithIt(), func(name string) bool { return strings.HasPrefix(name, "PersistentVolumeClaim/") }) {
		return true
	}
	// A controller makes its own objects again, secrets and all.
	return controllerOf(s.before) == nil && v.hides(asJSON(tree.Patch(s.after, s.before)).GetText())
}

func holdsData(s *step) bool {
	return dropsVolumes(s) || s.after == nil && (s.Kind.Is("Namespace", "PersistentVolumeClaim", "PersistentVolume", "Secret", crdKind) ||
		slices.ContainsFunc(s.before.List("metadata", "finalizers"), func(finalizer any) bool {
			name, _ := finalizer.(string)
			return !slices.Contains(harmlessFinalizers, name)
		}))
}

func (v visit) hides(text string) bool { return strings.Contains(v.Redactor.JSON(text), redact.Mark) }
