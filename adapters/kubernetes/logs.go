package kubernetes

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/moment"
)

const (
	defaultTail = 200
	// overlap is kept before the part that is shown, so that no secret is cut in two before it is looked for.
	overlap = 1 << 20
)

type logResult struct {
	Namespace string   `json:"namespace"`
	Pod       string   `json:"pod"`
	Container string   `json:"container"`
	Others    []string `json:"other_containers,omitempty"`
	Note      string   `json:"note,omitempty"`
	Log       string   `json:"log"`
}

func (v visit) pod(ctx context.Context, args *kubernetesv1.Logs) (cluster.Ref, error) {
	return v.locate(ctx, &kubernetesv1.Get{Kind: "Pod", Namespace: args.GetNamespace(), Name: strings.TrimPrefix(args.GetName(), "pod/")})
}

func (c *component) logs(ctx context.Context, call kit.Call, args *kubernetesv1.Logs) (result kit.Result, _ error) {
	v := c.visit(call)
	query := url.Values{"tailLines": {strconv.Itoa(int(cmp.Or(args.GetTail(), defaultTail)))}, "previous": {strconv.FormatBool(args.GetPrevious())}}
	if args.GetSince() != "" {
		since, err := moment.Parse(args.GetSince())
		if err != nil {
			return result, kit.Invalidf("since: %v", err)
		}
		query.Set("sinceTime", since.UTC().Format(time.RFC3339))
	}
	ref, err := v.pod(ctx, args)
	if err != nil {
		return result, err
	}
	pod, err := v.api.Get(ctx, ref)
	if err != nil {
		return result, err
	}
	out := logResult{Namespace: ref.Namespace, Pod: ref.Name, Container: cmp.Or(
		args.GetContainer(), pod.Text("metadata", "annotations", "kubectl.kubernetes.io/default-container"), pod.Text("spec", "containers", "0", "name"))}
	for _, container := range append(pod.Maps("spec", "containers"), pod.Maps("spec", "initContainers")...) {
		if name := container.Text("name"); name != out.Container {
			out.Others = append(out.Others, name)
		}
	}
	if pod.Text("spec", "nodeName") == "" {
		out.Note = "the pod has no node yet; its events say why"
	}
	redactor, err := v.knowingSecretsOf(ctx, ref, pod)
	if err != nil {
		return result, err
	}
	query.Set("container", out.Container)
	text, dropped, err := v.readEnd(ctx, cluster.Request{Path: ref.Path() + "/log", Query: query}, v.MaxBytes+overlap)
	clean := redactor.Text(text)
	if out.Log = fitEnd(clean, v.MaxBytes-headroom); dropped || len(out.Log) < len(clean) {
		result.Truncated, out.Note = true, "older lines were left out to fit the cap"
	}
	result.Value, result.Redacted = out, clean != text
	return result, err
}

// readEnd keeps at least the last bytes of an answer of any length, and at most twice as many.
func (v visit) readEnd(ctx context.Context, request cluster.Request, last int) (_ string, dropped bool, _ error) {
	body, err := v.api.Open(ctx, request)
	if err != nil {
		return "", false, err
	}
	defer body.Close() //nolint:errcheck // only read
	for earlier := []byte(nil); ; {
		chunk, err := io.ReadAll(io.LimitReader(body, int64(last)))
		if err != nil || len(chunk) < last {
			return string(append(earlier, chunk...)), dropped, err
		}
		earlier, dropped = chunk, earlier != nil
	}
}

// fitEnd cuts at the start of a line, unless the last one alone is too long.
func fitEnd(text string, room int) string {
	for size := encodedSize(text); size > room; size = encodedSize(text) {
		text = text[len(text)-len(text)*(room-1)/size:]
		if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
			text = rest
		}
	}
	return text
}
