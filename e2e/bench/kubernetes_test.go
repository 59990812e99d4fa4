package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/testbed"
)

// BenchmarkKubernetes reads a namespace of 5,000 pods through the whole gate, and by client-go with the same request, by turns.
func BenchmarkKubernetes(b *testing.B) {
	cluster, install := testbed.Kubernetes(b), harness.Init(b)
	namespace := cluster.Namespace(b, "large", "")
	var making errgroup.Group
	making.SetLimit(8)
	for i := range 5000 {
		making.Go(func() error {
			cluster.Do(b, "POST", testbed.PathOf("v1", "Pod", namespace, ""), fmt.Sprintf(
				`{"metadata": {"name": "web-5d8f7c9b6-%05d", "labels": {"shard": "%d"}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}}`, i, i%100))
			return nil
		})
	}
	harness.Must(b, making.Wait())
	for i := range 5000 { // asking after all of them at once would starve the kubelet
		testbed.Eventually(b, "a pod runs", func() bool {
			return strings.Contains(cluster.Field(testbed.PathOf("v1", "Pod", namespace, fmt.Sprintf("web-5d8f7c9b6-%05d", i)), "status"), "Running")
		})
	}
	install.Write("credentials/cluster", cluster.Tokens["reader"])
	harness.Interlock(b, "connect", "kubernetes", "cluster", cluster.URL, "--dir", install.Dir, "--namespace", namespace, "--ca-file", cluster.CAFile, "--credential-file", install.Path("credentials/cluster")).Want(0)
	agent := install.Up().Agent.SDK()

	scheme := runtime.NewScheme()
	harness.Must(b, corev1.AddToScheme(scheme))
	harness.Must(b, metav1.AddMetaToScheme(scheme))
	direct, err := rest.RESTClientFor(&rest.Config{
		Host: cluster.URL, APIPath: "/api", BearerToken: cluster.Tokens["reader"], TLSClientConfig: rest.TLSClientConfig{CAFile: cluster.CAFile}, QPS: -1,
		ContentConfig: rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()},
	})
	harness.Must(b, err)
	pods := func() *rest.Request { return direct.Get().Namespace(namespace).Resource("pods") }
	table := func(limit, labels string) func() error {
		return func() error {
			return pods().SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").
				Param("includeObject", "None").Param("limit", limit).Param("labelSelector", labels).Do(b.Context()).Into(&metav1.Table{})
		}
	}
	fmt.Printf("\n%-28s %10s %10s %8s\n", "Median ms", "client-go", "gate", "bytes")
	for _, c := range []struct {
		name, tool, args string
		direct           func() error
	}{
		{"One pod", "k8s_get", `{"kind": "po", "name": "web-5d8f7c9b6-00007"}`, func() error { return pods().Name("web-5d8f7c9b6-00007").Do(b.Context()).Into(&corev1.Pod{}) }},
		{"A page of 200", "k8s_list", `{"kind": "po"}`, table("200", "")},
		{"A page of 1,000", "k8s_list", `{"kind": "po", "limit": 1000}`, table("1000", "")},
		{"50 by a label", "k8s_list", `{"kind": "po", "label_selector": "shard=7"}`, table("200", "shard=7")},
	} {
		var theirs, ours latencies
		var answer *gatev1.ProposeResponse
		for range 300 {
			start := time.Now()
			harness.Must(b, c.direct())
			between := time.Now()
			answer, err = agent.Propose(b.Context(), &gatev1.ProposeRequest{Component: "cluster", Tool: c.tool, ArgsJson: c.args})
			theirs, ours = append(theirs, between.Sub(start)), append(ours, time.Since(between))
			if result := answer.GetResultJson(); err != nil || !strings.Contains(result, "-00007") || len(result) > adapterconfig.DefaultResultBytes {
				b.Fatal(answer, err)
			}
		}
		fmt.Printf("%-28s %10.2f %10.2f %8d\n", c.name, theirs.at(0.5), ours.at(0.5), len(answer.GetResultJson()))
	}
}
