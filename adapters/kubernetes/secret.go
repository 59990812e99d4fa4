package kubernetes

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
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
			values = append(values, strings.TrimSpace(string(value)))
		}
	}
	if values = slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestHidden }); len(values) == 0 {
		return v.Redactor, nil
	}
	return v.Redactor.With(values...), nil
}

func absentOrForbidden(err error) bool {
	return cluster.RefusedWith(err, 404) != nil || cluster.RefusedWith(err, 403) != nil
}
