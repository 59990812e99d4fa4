package kubernetes

import (
	"fmt"
	"strings"
	"testing"
)

func TestManifestAsPeopleSaveItGivesEveryObject(t *testing.T) {
	t.Parallel()
	const one, two = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    x\n    ---\n  day: 2027-01-01\n", `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
	const want = `[{"apiVersion":"v1","data":{"day":"2027-01-01","text":"x\n---\n"},"kind":"ConfigMap","metadata":{"name":"a"}},{"apiVersion":"v1","kind":"Pod","metadata":{"name":"b"}}]`
	clean := one + "---\n" + two
	for name, text := range map[string]string{
		"clean":             clean,
		"CRLF and a BOM":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"empty documents":   "---\n# Source: a\n---\n\n" + one + "--- # next\n---\n" + two + "\n---\n",
		"on the marker":     one + "...\n--- " + two,
		"a merge, a repeat": strings.Replace(clean, "  name: a\n", "  <<: {name: z}\n  name: a\n  name: a\n", 1),
		"JSON":              want,
		"a List":            "{\n\t\"kind\": \"List\", \"items\": " + want + "}",
	} {
		if objects, err := parseManifest(asJSON(text)); err != nil || asJSON(objects).GetText() != want {
			t.Errorf("%s: %s, %v", name, asJSON(objects).GetText(), err)
		}
	}
	bomb := "a0: &a0 " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a0, ", 90) + "]"
	for text, want := range map[string]string{
		"# nothing":                 "has no object",
		two + "\n" + two:            "did not find expected",
		one + one:                   "already set",
		clean + "\n---\njust words": "object 3 needs",
		strings.Repeat(two+"\n---\n", mostObjects+1): fmt.Sprint("more than ", mostObjects),
		bomb: "aliases expand",
	} {
		if _, err := parseManifest(asJSON(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: want %q, got %v", text, want, err)
		}
	}
}

func TestManifestGetsItsNamespaceBeforePolicy(t *testing.T) {
	a := start(t)
	resolved := a.resolve("k8s_apply", manifestArgs(settings))
	a.has(resolved.GetArgsJson(), `"metadata":{"name":"settings","namespace":"`+a.name+`"}}],"namespace":"`+a.name+`"}`)
	mixed := a.resolve("k8s_apply", manifestArgs(settings, `{apiVersion: v1, kind: Namespace, metadata: {name: n1, namespace: ignored}}`))
	a.has(fmt.Sprint(mixed.GetNamespaces(), mixed.GetArgsJson()), "["+a.name+" :cluster]", `"namespace":"*"`, "not ignored")
	a.equal(a.resolve("k8s_apply", mixed.GetArgsJson()).GetArgsJson(), mixed.GetArgsJson())
	a.refuses("k8s_apply", strings.Replace(resolved.GetArgsJson(), `],"namespace":"`, `],"namespace":"x`, 1), "INVALID_ARGUMENTS", "but the call's is")
	a.refuses("k8s_apply", manifestArgs(settings, settings), "INVALID_ARGUMENTS", "twice")
}
