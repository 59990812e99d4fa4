package kubernetes

import (
	"fmt"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/internal/testbed"
)

func TestContract(t *testing.T) {
	t.Parallel()
	patching := func(kind, name, patch string) func(*testing.T, *space) {
		return func(_ *testing.T, s *space) { s.patch(kind, name, patch) }
	}
	const label = `{"metadata": {"labels": {"touched": "yes"}}}`
	target, other := patching("Deployment", "web", label), patching("Service", "web", label)
	adaptertest.Run(t, adaptertest.Subject[*space]{
		Adapter: Adapter(),
		Setup: func(t *testing.T) (*space, string) {
			s := newSpace(t, testbed.Deployment("web", 0, "", "args: [first]"))
			s.Apply(t, s.name, manifests(testbed.Deployment("web", 1, "", ""), settings, service, loggingPod,
				`{apiVersion: v1, kind: Event, metadata: {name: e}, involvedObject: {kind: Pod, name: talker, namespace: `+s.name+`}, message: out of memory}`))
			s.AwaitRollouts(t, s.name)
			return s, s.file("", "")
		},
		Fingerprint: func(_ *testing.T, s *space) string {
			deployment := s.path("Deployment", "web")
			return fmt.Sprint(s.Field(deployment, "spec"), s.Field(deployment, "metadata.labels"), s.Field(s.path("ConfigMap", ""), "items"), s.Field(s.path("Service", ""), "items"))
		},
		Reads: []adaptertest.Read{
			{Tool: "k8s_get", Args: `{"kind": "cm", "name": "settings"}`, Want: "slow"},
			{Tool: "k8s_list", Args: `{"kind": "pods"}`, Want: "talker"},
			{Tool: "k8s_list", Args: `{"kind": "pods", "namespace": "*", "field_selector": "metadata.name=talker"}`, Want: "talker"},
			{Tool: "k8s_logs", Args: `{"name": "talker"}`, Want: "tailLines"},
			{Tool: "k8s_events", Args: `{}`, Want: "out of memory"},
		},
		Changes: []adaptertest.Change[*space]{
			{
				Tool: "k8s_apply", Args: `{"manifest": "{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {more: one}}"}`,
				DisturbTarget: patching("ConfigMap", "settings", label), DisturbOther: other,
			},
			{Tool: "k8s_patch", Args: `{"kind": "cm", "name": "settings", "patch": {"data": {"mode": null, "a/b": null, "x": "y"}}}`, DisturbTarget: patching("ConfigMap", "settings", label), DisturbOther: other},
			{Tool: "k8s_scale", Args: `{"kind": "deploy", "name": "web", "replicas": 2}`, DisturbTarget: patching("Deployment", "web", `{"spec": {"replicas": 3}}`), DisturbOther: other},
			{Tool: "k8s_restart", Args: `{"kind": "deploy", "name": "web"}`, DisturbTarget: target, DisturbOther: other},
			{Tool: "k8s_rollback", Args: `{"kind": "deploy", "name": "web"}`, DisturbTarget: target, DisturbOther: other},
			{Tool: "k8s_delete", Args: `{"kind": "svc", "name": "web"}`, DisturbTarget: other, DisturbOther: target},
		},
	})
}
