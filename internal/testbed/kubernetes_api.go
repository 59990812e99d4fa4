package testbed

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Send makes a request as one of the cluster's users. The status is 0 where there was no answer.
func (c *Cluster) Send(user, method, path, contentType, body string) (status int, answer string) {
	response, err := c.open(user, method, path, contentType, body)
	if err != nil {
		return 0, err.Error()
	}
	text, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

func (c *Cluster) open(user, method, path, contentType, body string) (*http.Response, error) {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Tokens[user]}, "Content-Type": {contentType}, "User-Agent": {"colleague"}}
	return c.client.Do(request)
}

// Do acts as the admin, and must succeed. A PATCH is a merge patch.
func (c *Cluster) Do(t testing.TB, method, path, body string) string {
	t.Helper()
	contentType := "application/json"
	if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	status, answer := c.Send("admin", method, path, contentType, body)
	if status == 0 || status >= http.StatusBadRequest {
		t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

// Field returns the JSON at a dotted path in an object, or "" if there is none.
func (c *Cluster) Field(path, field string) string {
	var value any
	if status, answer := c.Send("admin", http.MethodGet, path, "", ""); status != http.StatusOK || json.Unmarshal([]byte(answer), &value) != nil {
		return ""
	}
	for step := range strings.SplitSeq(field, ".") {
		if list, ok := value.([]any); ok && len(step) == 1 && int(step[0]-'0') < len(list) {
			value = list[step[0]-'0']
		} else if object, _ := value.(Object); object[step] != nil {
			value = object[step]
		} else {
			return ""
		}
	}
	text, _ := json.Marshal(value) // it was decoded from JSON
	return strings.Trim(string(text), `"`)
}

// PathOf guesses an object's place in the API from its kind's name.
func PathOf(apiVersion, kind, namespace, name string) string {
	path := "/apis/" + apiVersion
	if apiVersion == "v1" {
		path = "/api/v1"
	}
	if !strings.HasPrefix(kind, "Cluster") && !slices.Contains([]string{"Namespace", "Node", "PersistentVolume", "CustomResourceDefinition"}, kind) {
		path += "/namespaces/" + namespace
	}
	plural := strings.NewReplacer("sss", "sses", "ys", "ies").Replace(strings.ToLower(kind) + "s")
	return strings.TrimSuffix(path+"/"+plural+"/"+name, "/")
}

// Apply applies YAML documents as a colleague would.
func (c *Cluster) Apply(t testing.TB, namespace, manifest string) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var head struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string
			Metadata   struct{ Name string }
		}
		must(t, yaml.Unmarshal([]byte(document), &head))
		path := PathOf(head.APIVersion, head.Kind, namespace, head.Metadata.Name) + "?fieldManager=colleague&force=true"
		Eventually(t, "the server knows "+head.Kind, func() bool {
			status, answer := c.Send("admin", http.MethodPatch, path, "application/apply-patch+yaml", document)
			if status >= http.StatusBadRequest && status != http.StatusNotFound {
				t.Fatalf("%s: %s", path, answer)
			}
			return status/100 == 2
		})
	}
}

// Namespace makes a new one, with some objects, and returns once its workloads are available.
func (c *Cluster) Namespace(t testing.TB, prefix, manifest string) string {
	t.Helper()
	name := prefix + "-" + strings.ToLower(rand.Text()[:8])
	c.Apply(t, name, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}", name))
	if manifest != "" {
		c.Apply(t, name, manifest)
		c.AwaitRollouts(t, name)
	}
	return name
}

// AwaitRollouts returns once a namespace's Deployments and StatefulSets have settled.
func (c *Cluster) AwaitRollouts(t testing.TB, namespace string) {
	t.Helper()
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		Eventually(t, "the workloads in "+namespace+" are available", func() bool {
			var list struct {
				Items []struct {
					Metadata struct{ Generation int }
					Spec     struct{ Replicas int }
					Status   struct{ ObservedGeneration, Replicas, UpdatedReplicas, AvailableReplicas int }
				}
			}
			must(t, json.Unmarshal([]byte(c.Do(t, http.MethodGet, PathOf("apps/v1", kind, namespace, ""), "")), &list))
			for _, w := range list.Items {
				if s, n := w.Status, w.Spec.Replicas; s.ObservedGeneration != w.Metadata.Generation || s.Replicas != n || s.UpdatedReplicas != n || s.AvailableReplicas != n {
					return false
				}
			}
			return true
		})
	}
}

// Deployment is a manifest. Its pod's spec, and its metadata, can be added to in YAML's flow style.
func Deployment(name string, replicas int, metadata, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "app:1", %[4]s}]}}}}`, name, metadata, replicas, container)
}

// Access is one request in the API server's own audit log.
type Access struct {
	Verb, RequestURI, UserAgent string
	User                        struct{ Username string }
	ImpersonatedUser            *struct{}
	ObjectRef                   struct{ Resource, Namespace, Name, Subresource string }
	ResponseStatus              struct{ Code int }
}

// Changed reports whether the request was a write that took effect.
func (a Access) Changed() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, a.Verb) && !strings.Contains(a.RequestURI, "dryRun=All") && a.ResponseStatus.Code < http.StatusBadRequest
}

// Accesses returns what anyone but the admin and the controllers has asked for, whose entry has some text.
func (c *Cluster) Accesses(t testing.TB, text string) (found []Access) {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(c.home.dir, "audit.log"))
	must(t, err)
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		if bytes.Contains(line, []byte(text)) {
			var access Access
			must(t, json.Unmarshal(line, &access))
			found = append(found, access)
		}
	}
	return found
}
