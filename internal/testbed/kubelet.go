package testbed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// BrokenImage is one that the stand-in kubelet can't pull.
const BrokenImage = "app:broken"

// startKubelet stands in for the one thing that can't run here. Pods on its node, named node, have logs.
func (c *Cluster) startKubelet(t testing.TB) {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parts := strings.Split(r.URL.Path, "/") // /containerLogs/NAMESPACE/POD/CONTAINER
		text, _ := c.logs.Load(parts[2] + "/" + parts[3])
		log, _ := text.(string)
		_, _ = io.WriteString(w, cmp.Or(log, parts[4]+" "+r.URL.RawQuery+"\n")) //nolint:gosec // plain text, for the API server
	}))
	c.Apply(t, "", "{apiVersion: v1, kind: Node, metadata: {name: node}}")
	c.Do(t, http.MethodPatch, "/api/v1/nodes/node/status", fmt.Sprintf(
		`{"status": {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`, server.Listener.Addr().(*net.TCPAddr).Port))
	c.Do(t, http.MethodPatch, "/api/v1/nodes/node", `{"spec": {"taints": null}}`)
	go func() {
		for c.runPods() == nil { //nolint:revive // a watch ends now and then
		}
	}()
}

// SetLog sets a pod's log. Without one, it is the container's name and the query that the kubelet got.
func (c *Cluster) SetLog(namespace, pod, text string) { c.logs.Store(namespace+"/"+pod, text) }

func (c *Cluster) runPods() error {
	response, err := c.open("admin", http.MethodGet, "/api/v1/pods?watch=true&fieldSelector=status.phase=Pending", "", "")
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	for events := json.NewDecoder(response.Body); ; {
		var event struct {
			Type   string
			Object struct {
				Metadata struct{ Namespace, Name string }
				Spec     struct {
					Containers []struct{ Name, Image string }
				}
			}
		}
		if events.Decode(&event) != nil {
			return nil
		}
		if pod := event.Object; event.Type == "ADDED" {
			status := `"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]`
			if first := pod.Spec.Containers[0]; first.Image == BrokenImage {
				status = fmt.Sprintf(`"containerStatuses": [{"name": %q, "state": {"waiting": {"reason": "ImagePullBackOff"}}}]`, first.Name)
			}
			c.Send("admin", http.MethodPatch, PathOf("v1", "Pod", pod.Metadata.Namespace, pod.Metadata.Name)+"/status", "application/merge-patch+json", `{"status": {`+status+`}}`)
		}
	}
}
