package kubernetes

import (
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/redact"
)

// Tools keep copies of a Secret in its annotations, so only these are shown.
var plainAnnotations = glob.Set{"kubernetes.io/service-account.*", "meta.helm.sh/*", "cert-manager.io/*", argoTracking}

// shortestHidden keeps a value such as "true" from blotting out a log.
const shortestHidden = 6

func isSecret(kind *cluster.Kind) bool { return kind.Is("Secret") }

// hideSecret leaves a Secret's keys, and reports whether it took any value out.
func hideSecret(kind *cluster.Kind, object tree.Map) (hid bool) {
	if !isSecret(kind) {
		return false
	}
	for i, values := range []tree.Map{object.Map("metadata", "annotations"), object.Map("data"), object.Map("stringData")} {
		for key := range values {
			if i > 0 || !plainAnnotations.Match(key) {
				values[key], hid = redact.Mark, true
			}
		}
	}
	return hid
}

// checkSecretRequest never looks at the Secret itself, so its answer can't confirm a guess.
// It takes no JSON patch, whose test and copy would read a value.
func checkSecretRequest(field string, request tree.Map) error {
	if request == nil || hideSecret(&cluster.Kind{Name: "Secret"}, request.Clone()) {
		return kit.Invalidf("%s: a Secret's values and annotations can't be set through Interlock, and it takes no JSON patch; have a person or a secrets operator write it", field)
	}
	return nil
}

// knowingSecretsOf adds to the redactor the Secrets that a pod is given, as far as the credential can read them.
func (v visit) knowingSecretsOf(ctx context.Context, ref cluster.Ref, pod tree.Map) (redact.Redactor, error) {
	kind, err := v.api.Exactly(ctx, "v1", "Secret")
	if err != nil {
		return v.Redactor, err
	}
	var values []string
	for _, name := range referenced(pod, "Secret") {
		secret, err := v.api.Get(ctx, cluster.Ref{Kind: kind, Namespace: ref.Namespace, Name: name})
		if err != nil && !absentOrForbidden(err) {
			return v.Redactor, err
		}
		for key := range secret.Map("data") {
			value, _ := base64.StdEncoding.DecodeString(secret.Text("data", key)) // the server has checked it
			// The server may cut a log between two lines of a value.
			for line := range strings.Lines(string(value)) {
				values = append(values, strings.TrimSpace(line))
			}
			values = append(values, strings.TrimSpace(string(value)))
		}
	}
	if values = slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestHidden }); len(values) == 0 {
		return v.Redactor, nil
	}
	return v.Redactor.With(values...), nil
}

// hideLastWords is for what a pod's containers wrote as they ended, which can be the end of a log.
func (v visit) hideLastWords(ctx context.Context, ref cluster.Ref, pod tree.Map) (hid bool, _ error) {
	var endings []tree.Map
	tree.Walk("", pod["status"], func(key string, node tree.Map) {
		if key == "terminated" && node.Text("message") != "" {
			endings = append(endings, node)
		}
	})
	if endings == nil {
		return false, nil
	}
	redactor, err := v.knowingSecretsOf(ctx, ref, pod)
	for _, ending := range endings {
		clean := redactor.Text(ending.Text("message"))
		ending["message"], hid = clean, hid || clean != ending.Text("message")
	}
	return hid, err
}

// hideProbeOutput is for the events that quote what a pod's probes and hooks printed.
func (v visit) hideProbeOutput(ctx context.Context, namespace string, events []event) error {
	redactors := map[string]redact.Redactor{}
	for i, e := range events {
		name, ofPod := strings.CutPrefix(e.Object, "Pod/")
		if !ofPod || e.Reason != "Unhealthy" && !strings.Contains(e.Reason, "Hook") && e.Reason != "ProbeWarning" {
			continue
		}
		if _, known := redactors[name]; !known {
			ref, err := v.locate(ctx, &kubernetesv1.Get{Kind: "Pod", Namespace: namespace, Name: name})
			var pod tree.Map
			if err == nil {
				pod, err = v.api.Get(ctx, ref)
			}
			if err != nil && !absentOrForbidden(err) {
				return err
			}
			if redactors[name], err = v.knowingSecretsOf(ctx, ref, pod); err != nil {
				return err
			}
		}
		events[i].Message = redactors[name].Text(e.Message)
	}
	return nil
}

func absentOrForbidden(err error) bool {
	return cluster.RefusedWith(err, http.StatusNotFound) != nil || cluster.RefusedWith(err, http.StatusForbidden) != nil
}
