package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

const reviewedPolicy = `zones:
  dev: {components: [demo, source], allow: [read, mutate]}
roles:
  fixer: {zones: [dev], tools: [git_read_file, git_diff, git_commit, git_open_pull_request], namespaces: ["*"]}
  lead: {zones: [dev], namespaces: ["*"], rights: [approve]}
  admin: {rights: [admin, audit]}
bindings:
  - {role: fixer, subjects: ["agent:demo"]}
  - {role: lead, subjects: ["user:approver"]}
  - {role: admin, subjects: ["user:admin"]}
mutations:
  git_commit: {approval: standing}
  git_open_pull_request: {approval: standing}
`

// ship runs the manual's commands on a checkout, stock opa's among them, and returns the bundle.
func ship(t *testing.T, install *harness.Install, checkout string) []byte {
	commands := codeIn(t, "docs/review.md", "sh")
	if _, err := os.Stat(install.Path("policy.key")); err == nil {
		_, rest, _ := strings.Cut(commands, "interlock")
		commands = "interlock" + rest
	}
	path := strings.Join([]string{harness.Bin(), strings.TrimSuffix(testbed.Program(t, "opa"), "/opa"), os.Getenv("PATH")}, ":")
	shell := harness.Command([]string{"PATH=" + path}, "sh", "-ec", strings.Replace(commands, "build policy", "build "+checkout, 1))
	shell.Dir = install.Dir
	harness.Run(t, shell).Want(0, harness.Revision(t, checkout), "PASS: 2/2")
	return []byte(install.Read("bundle.tar.gz"))
}

func push(t *testing.T, user testbed.GiteaUser, image string, bundle []byte) {
	repository, err := remote.NewRepository(image)
	harness.Must(t, err)
	repository.PlainHTTP = true
	repository.Client = &auth.Client{Client: http.DefaultClient, Credential: auth.StaticCredential(repository.Reference.Registry, auth.Credential{Username: user.Name, Password: user.Token})}
	layer, err := oras.PushBytes(t.Context(), repository, ocispec.MediaTypeImageLayerGzip, bundle)
	harness.Must(t, err)
	manifest, err := oras.PackManifest(t.Context(), repository, oras.PackManifestVersion1_1, "application/vnd.unknown.artifact.v1", oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
	harness.Must(t, err)
	harness.Must(t, repository.Tag(t.Context(), manifest, "main"))
}

func TestPolicyGoesByPullRequestToThreeReplicas(t *testing.T) {
	t.Parallel()
	gitea, install := testbed.SharedGitea(t), harness.Init(t)
	owner := gitea.NewUser(t)
	repository, rego := owner.NewRepo(t), matchesIn(t, "docs/policy.md", "(?s)```rego\n(.*?)```")
	repository.Commit(t, "main", map[string]string{"policy/data.yaml": reviewedPolicy, "policy/ticket.rego": rego[0], "policy/ticket_test.rego": rego[1]})
	checkout := func(branch string) string {
		dir := t.TempDir()
		harness.Git(t, dir, "-c", "http.extraHeader=Authorization: token "+owner.Token, "clone", "--branch", branch, repository.CloneURL, ".")
		return dir + "/policy"
	}
	image, old := strings.ToLower(strings.TrimPrefix(gitea.URL, "http://")+"/"+owner.Name+"/policy:main"), checkout("main")
	push(t, owner, image, ship(t, install, old))

	install.Write("credentials/registry", owner.Name+":"+owner.NewToken(t, "read:package"))
	install.Write("credentials/source", owner.Token)
	install.Write("adapters/source.yaml", fmt.Sprintf(`{adapter: git, components: [{name: source, endpoint: %q, options: {forge: gitea},
  credentials: {read: {file: ../credentials/source}, write: {file: ../credentials/source}}}]}`, repository.CloneURL))
	install.Edit("interlock.yaml", "folder: policy", "url: oci://"+image+"\n  public_key_file: policy.pub\n  credential_file: credentials/registry\n  interval: 300ms")
	database := "INTERLOCK_DATABASE_URL=" + testbed.PostgresURL(t)
	replicas := []*harness.Gate{install.Up(harness.FullMode, database), install.Serve(harness.FullMode, database), install.Serve(harness.FullMode, database)}
	gate := replicas[0]

	// The agent lacks git_log, and proposes that it get it. However it is opted in, that takes a person.
	gate.Agent.Run("call", "demo", "git_log").Want(2, "NOT_GRANTED")
	for _, proposal := range [][2]string{
		{"git_commit", `{"branch": "logs", "message": "Let agents read logs", "files": [{"path": "policy/data.yaml", "edits": [{"old": "[git_read_file", "new": "[git_log, git_read_file"}]},
			{"path": "policy/log_test.yaml", "content": "cases: [{principal: agent:demo, component: demo, tool: git_log, expect: allowed}]"}]}`},
		{"git_open_pull_request", `{"head": "logs", "base": "main", "title": "Let agents read logs"}`},
	} {
		answer := gate.Agent.Call("source", proposal[0], proposal[1], "--reason", "OPS-1")
		wantOutcome(t, answer, gatev1.Outcome_OUTCOME_NEEDS_APPROVAL)
		gate.Approver.Run("approvals", "approve", answer.GetActionId(), "--yes").Want(0)
		gate.Agent.Run("actions", "resume", answer.GetActionId()).Want(0, "VERIFIED", "change_access")
	}

	proposed := checkout("logs")
	install.Write("export.jsonl", gate.Admin.Run("audit", "export").Text())
	harness.Interlock(t, "policy", "check", proposed, "--strict").Want(0, "tests passed: 2")
	harness.Interlock(t, "policy", "test", proposed).Want(0, "cases passed: 1")
	harness.Interlock(t, "policy", "diff", old, proposed, "--fail-on-widening", "-o", "markdown").Want(2, "| `agent:demo` | `gains` | `git_log` | `demo, source` | `*` |")
	harness.Interlock(t, "policy", "replay", proposed, "--from", install.Path("export.jsonl"), "--fail-on-widening", "-o", "markdown").Want(2, "| `1` | `refused NOT_GRANTED` | `allowed` | `git_log` |")
	harness.Interlock(t, "policy", "replay", install.Path("bundle.tar.gz"), "--public-key", install.Path("policy.pub"), "--from", install.Path("export.jsonl")).Want(0, "same: 3; wider: 0; narrower: 0; unknown: 0")

	repository.Merge(t, 1)
	merged := checkout("main")
	bundle, revision := ship(t, install, merged), harness.Revision(t, merged)
	var load sync.WaitGroup
	var calls atomic.Int64
	loaded, stop := context.WithCancel(t.Context())
	for i := range 6 {
		agent := replicas[i%3].Agent.SDK()
		load.Go(func() {
			for n := 0; loaded.Err() == nil; n++ {
				request := &gatev1.ProposeRequest{Component: "demo", Tool: "git_read_file", ArgsJson: readme, Reason: "OPS-2"}
				if i >= 3 {
					request.Tool, request.ArgsJson = "git_commit", commitTo(fmt.Sprint("load/", i, "/", n))
				}
				if answer, err := agent.Gate.Propose(t.Context(), request); err != nil || answer.GetCode() != 0 {
					t.Errorf("a call failed: %v %v", answer, err)
				}
				calls.Add(1)
			}
		})
	}
	harness.Await(t, "the load", func() bool { return calls.Load() > 60 })
	push(t, owner, image, bundle)
	harness.Await(t, "three replicas on the new revision", func() bool { return strings.Count(gate.Admin.Run("status").Text(), revision) == 4 })
	stop()
	load.Wait()
	for _, replica := range replicas {
		replica.Agent.Run("call", "demo", "git_log").Want(0)
	}
	if log := gate.Admin.Run("audit", "export", "--kind", "policy.activate").Text(); strings.Count(log, "\n") != 1 || !strings.Contains(log, revision) {
		t.Errorf("want two activations, the second of %s:\n%s", revision, log)
	}

	// The control: stock opa does check the signature.
	harness.Run(t, harness.Command(nil, "sh", "-ec", `cd "$0"; openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 | openssl pkey -pubout -out other.pub`, install.Dir)).Want(0)
	harness.Run(t, harness.Command(nil, testbed.Program(t, "opa"), "build", "--bundle", install.Path("bundle.tar.gz"), "--verification-key", install.Path("other.pub"), "--signing-alg", "ES256", "--output", os.DevNull)).Want(1, "verif")
}
