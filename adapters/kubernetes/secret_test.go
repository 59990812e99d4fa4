package kubernetes

import (
	"fmt"
	"testing"

	"github.com/interlock/interlock/internal/testbed"
)

func TestSecretsValuesLeaveByNoPath(t *testing.T) {
	a := start(t, secret, loggingPod)
	a.SetLog(a.name, "talker", "PASSWORD="+password+" or "+password64+" with "+a.Tokens["reader"]+"\n")
	a.patch("Pod", "talker/status", `{"status": {"containerStatuses": [{"name": "main", "lastState": {"terminated": {"exitCode": 1, "message": "bad `+password+`"}}}]}}`)
	a.Apply(t, a.name, `{apiVersion: v1, kind: Event, metadata: {name: e}, involvedObject: {kind: Pod, name: talker, namespace: `+a.name+`}, reason: Unhealthy, message: probe said `+password+`}`)
	said := []any{
		a.read("k8s_events", `{}`),
		a.read("k8s_get", `{kind: secret, name: db, path: /data/password}`),
		a.read("k8s_get", `{kind: secret, name: db, path: /metadata/annotations}`),
		a.read("k8s_list", `{kind: secrets, wide: true}`),
		a.read("k8s_list", `{kind: secrets, namespace: "*"}`),
		a.read("k8s_get", `{kind: pod, name: talker}`),
		a.read("k8s_logs", `{name: talker}`),
		a.preview("k8s_delete", `{kind: secret, name: db}`),
		a.preview("k8s_patch", `{kind: secret, name: db, patch: {metadata: {labels: {a: b}}}}`),
		a.refuses("k8s_patch", `{kind: secret, name: db, patch: {nonsense: 1}}`, "REJECTED", "could quote"),
		a.refuses("k8s_patch", `{kind: secret, name: db, patch: {immutable: text}}`, "REJECTED", "could quote"),
	}
	a.has(fmt.Sprint(said...), "not "+password, "not "+password64, "not "+a.Tokens["reader"], "PASSWORD=[REDACTED]", "bad [REDACTED]", "probe said [REDACTED]")
	shown := a.read("k8s_get", `{kind: secret, name: db}`)
	a.has(fmt.Sprint(shown.GetRedacted(), shown.GetResultJson()), "true", `"data":{"password":"[REDACTED]"}`, "not "+password64)
	a.refuses("k8s_apply", `{manifest: `+shown.GetResultJson()+`}`, "INVALID_ARGUMENTS", "written over the real value")
}

func TestSecretsValuesCanBeNeitherChangedCopiedNorGuessed(t *testing.T) {
	a := start(t, secret)
	for _, patch := range []string{
		`[{op: copy, from: /data/password, path: /metadata/name}]`,
		`[{op: test, path: /data/password, value: ` + password64 + `}]`,
		`{data: {password: ` + password64 + `}}`, // a right guess, which would change nothing
		`{stringData: {password: other}}`,
		`{data: {password: null}}`,
		`{data: null}`,
		`{metadata: {annotations: {copy: other}}}`,
	} {
		a.refuses("k8s_patch", `{kind: secret, name: db, patch: `+patch+`}`, "INVALID_ARGUMENTS", "Secret's values")
	}
	a.refuses("k8s_apply", manifestArgs(`{apiVersion: v1, kind: Secret, metadata: {name: new}, stringData: {a: b}}`), "INVALID_ARGUMENTS", "Secret's values")

	a.takeBack(a.change("k8s_patch", `{kind: secret, name: db, patch: {metadata: {labels: {a: b}}}}`))
	a.equal(a.Field(a.path("Secret", "db"), "data.password"), password64)
	deletion := a.preview("k8s_delete", `{kind: secret, name: db}`)
	a.equal([]any{deletion.GetIrreversible(), deletion.GetUndoable()}, "[true false]")
}

func TestTokenInAnObjectIsHiddenAndSurvivesChangesBesideIt(t *testing.T) {
	const token = "ghp_" + "0123456789abcdefghijklmnopqrstuvwxyz"
	a := start(t, testbed.Deployment("web", 1, "", "env: [{name: TOKEN, value: "+token+"}]"))
	const image = `{kind: deploy, name: web, patch: {spec: {template: {spec: {containers: [{name: app, image: "app:2"}]}}}}}`
	a.has(fmt.Sprint(a.preview("k8s_patch", image)), "not "+token, "not irreversible")
	a.takeBack(a.change("k8s_patch", image))
	a.has(a.Field(a.path("Deployment", "web"), "spec.template"), token, "app:1")
	a.equal(a.preview("k8s_patch", `{kind: deploy, name: web, patch: [{op: remove, path: /spec/template/spec/containers/0/env}]}`).GetIrreversible(), "true")
}

func TestRefusalQuotesNothingToACallerWhoMayNotRead(t *testing.T) {
	a := start(t, settings)
	const args = `{kind: cm, name: settings, patch: {nonsense: 1}}`
	a.has(a.refuses("k8s_patch", args, "REJECTED", `unknown field "nonsense"`), "not slow")
	call := a.call("k8s_patch", args)
	call.ReadScope = nil
	a.has(a.served.Preview(call).GetFailure().GetMessage(), "could quote")
}
