// Package gatetest runs a whole gate inside a test: real ports, a real store,
// and the real Git adapter over mutual TLS on a real repository.
package gatetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/git"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/install"
)

// The principals that have a token.
const (
	Agent      = "agent:demo"
	OtherAgent = "agent:other"
	Approver   = "user:approver"
	Second     = "user:second"
	Admin      = "user:admin"
	Auditor    = "user:auditor"
)

// Required is a policy under which agents may use every Git tool, and each change needs approval.
const Required = `
zones:
  dev: {components: [demo], allow: [read, mutate]}
roles:
  fixer: {zones: [dev], tools: ["git_*"], namespaces: ["*"]}
  lead: {zones: [dev], tools: ["*"], namespaces: ["*"], rights: [approve, captain, stop]}
  admin: {rights: [admin, audit, stop, rearm, panic]}
  auditor: {rights: [audit]}
bindings:
  - {role: fixer, subjects: ["agent:demo", "agent:other"]}
  - {role: lead, subjects: ["user:approver", "user:second"]}
  - {role: admin, subjects: ["user:admin"]}
  - {role: auditor, subjects: ["user:auditor"]}
mutations:
  git_commit: {approval: required}
  git_delete_branch: {approval: required}
`

// Standing is [Required] with commits that need no approval.
func Standing(replacements ...string) string {
	return Edited(Required, append(replacements, "git_commit: {approval: required}", "git_commit: {approval: standing}")...)
}

// Edited replaces each old text, which must be there, with the new one that follows it.
func Edited(policy string, replacements ...string) string {
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(policy, replacements[i]) {
			panic("the policy has no " + replacements[i])
		}
		policy = strings.Replace(policy, replacements[i], replacements[i+1], 1)
	}
	return policy
}

// Options vary a world. The zero value is a writable gate under [Standing].
type Options struct {
	// Observation raises the gate's floor. The adapter's is always down.
	Observation bool
	Policy      string
	// Rules is the text of one Rego file.
	Rules string
	// Database is a PostgreSQL URL.
	Database string
	// Shop adds a PostgreSQL database as the component shop.
	Shop bool
	// Settings is more lines for interlock.yaml.
	Settings  string
	Configure func(*config.Config)
}

// World is an install with a gate running on it.
type World struct {
	*Replica
	T       *testing.T
	Dir     install.Dir
	Adapter *Adapter
	Shop    *Shop
	options Options
	tokens  map[string]string
}

// New starts a world that ends with the test.
func New(t *testing.T, options Options) *World {
	t.Helper()
	w := &World{T: t, Dir: install.Dir(t.TempDir()), options: options, tokens: map[string]string{}}
	w.Must(w.Dir.Authority().Create())
	_, err := w.Dir.Authority().Issue("gate", mtls.Gate)
	w.Must(err)
	w.Must(audit.CreateKey(w.Dir.Path("ca", "audit.key"), w.Dir.Path("ca", "audit.pub")))
	settings := "first_tokens:\n"
	for _, name := range []string{Agent, OtherAgent, Approver, Second, Admin, Auditor} {
		secret, hash := identity.NewSecret()
		w.tokens[name] = secret
		settings += fmt.Sprintf("  - {principal: %q, sha256: \"%x\"}\n", name, hash)
	}
	if options.Database != "" {
		w.write("database-url", options.Database+"\n")
		settings += "store: {url_file: database-url}\n"
	}
	w.write(config.FileName, settings+options.Settings)
	if options.Policy == "" {
		options.Policy = Standing()
	}
	w.writePolicy(options.Policy, options.Rules)

	w.git(".", "init", "--quiet", "--bare", "--initial-branch=main", "demo.git")
	w.Push("main", "README.md", "# Demo\n")
	w.Adapter = startAdapter(w, git.Adapter(), "demo", "[{name: demo, endpoint: ../demo.git}, {name: hidden, endpoint: ../demo.git}]")
	if options.Shop {
		w.Shop = startShop(w)
	}
	mode := "full"
	if options.Observation {
		mode = ""
	}
	w.Replica = w.Start(mode)
	return w
}

// Must ends the test on an error.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Eventually waits for a condition.
func (w *World) Eventually(what string, holds func() bool) {
	w.T.Helper()
	for end := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			w.T.Fatal("gave up waiting until " + what)
		}
	}
}

func (w *World) write(name, text string) {
	w.Must(os.MkdirAll(filepath.Dir(w.Dir.Path(name)), 0o700))
	w.Must(install.WriteFile(w.Dir.Path(name), []byte(text)))
}

func (w *World) writePolicy(data, rules string) {
	if rules != "" {
		w.write("policy/rules.rego", rules)
	}
	w.write("policy/data.yaml", data)
}

// SetPolicy changes the policy folder and waits until that is in force.
func (w *World) SetPolicy(data, rules string) {
	w.T.Helper()
	w.writePolicy(data, rules)
	_, bundle, err := w.Settings().PolicyFolder().Load(w.T.Context())
	w.Must(err)
	w.Eventually("the new policy is in force", func() bool { return w.Status().GetPolicyRevision() == bundle.Revision })
}

// Settings returns what a gate in this world boots with.
func (w *World) Settings() *config.Config {
	settings, err := w.Dir.Config()
	w.Must(err)
	if w.options.Configure != nil {
		w.options.Configure(settings)
	}
	return settings
}

// Token returns a principal's token.
func (w *World) Token(principal string) string { return w.tokens[principal] }

// Records returns the matching records with their evidence, oldest first.
func (w *World) Records(filter *adminv1.AuditFilter) (records []*adminv1.Record) {
	w.T.Helper()
	for page, err := range w.As(Auditor).Audit().Pages(w.T.Context(), &adminv1.ListAuditRequest{Filter: filter, WithEvidence: true, Limit: 1000}) {
		w.Must(err)
		records = append(records, page.GetRecords()...)
	}
	return records
}

// Git runs real git in the repository.
func (w *World) Git(args ...string) string {
	w.T.Helper()
	return w.git("demo.git", args...)
}

// Branches lists the repository's branches, separated by spaces.
func (w *World) Branches() string {
	return strings.Join(strings.Fields(w.Git("branch", "--format=%(refname:short)")), " ")
}

// Push commits a file as a colleague would. A new branch starts from main.
func (w *World) Push(branch, path, content string) {
	w.T.Helper()
	clone, err := os.MkdirTemp(string(w.Dir), "clone")
	w.Must(err)
	clone = filepath.Base(clone)
	w.git(".", "clone", "--quiet", "demo.git", clone)
	if strings.Contains(" "+w.Branches()+" ", " "+branch+" ") {
		w.git(clone, "checkout", "--quiet", branch)
	}
	w.write(filepath.Join(clone, path), content)
	w.git(clone, "add", ".")
	w.git(clone, "commit", "--quiet", "--message", "Change "+path)
	w.git(clone, "push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
}

func (w *World) git(folder string, args ...string) string {
	w.T.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-C", w.Dir.Path(folder)}, args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := command.CombinedOutput()
	if err != nil {
		w.T.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Contains ends the test unless text has each part.
func (w *World) Contains(text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Fatalf("want %q in:\n%s", part, text)
		}
	}
}
