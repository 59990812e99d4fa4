package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
)

// podsIn finds pods and their templates by their shape, so also within custom kinds.
func podsIn(object tree.Map) (pods []tree.Map) {
	tree.Walk("", object.Value(), func(_ string, node tree.Map) {
		if node.Maps("spec", "containers") != nil {
			pods = append(pods, node)
		}
	})
	return pods
}

func samePodSpecs(a, b tree.Map) bool {
	specs := func(object tree.Map) (texts []string) {
		for _, pod := range podsIn(object) {
			texts = append(texts, asJSON(pod["spec"]).GetText())
			for key, profile := range pod.Map("metadata", "annotations") {
				if strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) {
					texts = append(texts, fmt.Sprint(key, profile))
				}
			}
		}
		return sortedSet(texts)
	}
	return slices.Equal(specs(a), specs(b))
}

// references tells, by the key that an object stands under, what it names and in which field.
var references = map[string]struct{ kind, field string }{
	"configMap":            {"ConfigMap", "name"},
	"configMapRef":         {"ConfigMap", "name"},
	"configMapKeyRef":      {"ConfigMap", "name"},
	"secret":               {"Secret", "name"},
	"secretRef":            {"Secret", "name"},
	"secretKeyRef":         {"Secret", "name"},
	"nodePublishSecretRef": {"Secret", "name"},
	"volumeAttributes":     {"Secret", "secretProviderClass"},
}

// referenced names the ConfigMaps, Secrets or ServiceAccounts that an object's pods are given.
func referenced(object tree.Map, kind string) (names []string) {
	for _, pod := range podsIn(object) {
		if kind == "ServiceAccount" {
			names = append(names, accountOf(pod))
		}
		tree.Walk("", pod["spec"], func(key string, node tree.Map) {
			if reference := references[key]; reference.kind == kind {
				names = append(names, node.Text(reference.field))
			}
			if kind == "Secret" {
				names = append(names, node.Text("secretName"))
			}
		})
	}
	return without(sortedSet(names), []string{""})
}

// accountOf tells an account whose token the pod doesn't get from the same one whose token it does.
func accountOf(pod tree.Map) string {
	account := cmp.Or(pod.Text("spec", "serviceAccountName"), pod.Text("spec", "serviceAccount"), "default")
	tokenless := pod.Map("spec")["automountServiceAccountToken"] == false
	tree.Walk("", pod["spec"], func(key string, _ tree.Map) { tokenless = tokenless && key != "serviceAccountToken" })
	if tokenless {
		return account + withoutToken
	}
	return account
}

const withoutToken = " (without its token)"

func newAccounts(s *step) []string {
	had := referenced(s.live, "ServiceAccount")
	if s.live == nil {
		had = []string{"default"}
	}
	return slices.DeleteFunc(referenced(s.result, "ServiceAccount"), func(account string) bool {
		return slices.Contains(had, account) || slices.Contains(had, strings.TrimSuffix(account, withoutToken))
	})
}

func podSecurity(_ context.Context, s *step) (violations []string, _ error) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		return nil, err
	}
	for _, pod := range podsIn(s.result) {
		var template corev1.PodTemplateSpec
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"metadata": pod["metadata"], "spec": pod["spec"]}, &template); err != nil {
			return violations, err
		}
		for _, result := range evaluator.EvaluatePod(api.LevelVersion{Level: api.LevelBaseline, Version: api.LatestVersion()}, &template.ObjectMeta, &template.Spec) {
			if !result.Allowed {
				violations = append(violations, result.ForbiddenReason+" ("+result.ForbiddenDetail+")")
			}
		}
	}
	return violations, nil
}
