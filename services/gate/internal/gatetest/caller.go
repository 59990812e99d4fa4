package gatetest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/cli"
)

// Caller is a principal's connection to a replica.
type Caller struct {
	*client.Client
	replica *Replica
	token   string
}

// As returns a principal's connection.
func (r *Replica) As(principal string) *Caller { return r.WithToken(r.world.Token(principal)) }

// WithToken returns the connection of whoever holds a token.
func (r *Replica) WithToken(token string) *Caller {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.callers[token] == nil {
		c, err := client.New(client.Options{Address: r.GRPCAddress, Token: token})
		r.world.Must(err)
		r.callers[token] = &Caller{c, r, token}
	}
	return r.callers[token]
}

// Call is a proposal on the component demo.
func Call(tool, args string) *gatev1.ProposeRequest {
	return &gatev1.ProposeRequest{Component: "demo", Tool: tool, ArgsJson: args}
}

// Read proposes to read README.md.
func Read() *gatev1.ProposeRequest { return Call("git_read_file", `{"path": "README.md"}`) }

// Commit proposes to write one file.
func Commit(branch, path, content string) *gatev1.ProposeRequest {
	args, _ := json.Marshal(map[string]any{"branch": branch, "message": "Write " + path, "files": []any{map[string]string{"path": path, "content": content}}})
	return Call("git_commit", string(args))
}

// Keyed gives a proposal an idempotency key.
func Keyed(key string, request *gatev1.ProposeRequest) *gatev1.ProposeRequest {
	request.IdempotencyKey = key
	return request
}

// Dry makes a proposal a dry run.
func Dry(request *gatev1.ProposeRequest) *gatev1.ProposeRequest {
	request.DryRun = true
	return request
}

// Answer is a response that a test can make claims about.
type Answer struct {
	*gatev1.ProposeResponse
	t *testing.T
}

// Answer wraps the result of any RPC that answers like Propose. It is safe in any goroutine.
func (c *Caller) Answer(response *gatev1.ProposeResponse, err error) Answer {
	t := c.replica.world.T
	t.Helper()
	if err != nil {
		t.Errorf("no answer: %v", err)
	}
	return Answer{response, t}
}

// Send sends a proposal as it is, with no key added.
func (c *Caller) Send(request *gatev1.ProposeRequest) Answer {
	c.replica.world.T.Helper()
	return c.Answer(c.Gate.Propose(c.Context(), request))
}

// Context ends with the test.
func (c *Caller) Context() context.Context { return c.replica.world.T.Context() }

// Verdict is the code or, where there is none, the outcome, without its prefix.
func (a Answer) Verdict() string {
	if a.GetCode() != 0 {
		return audit.Short(a.GetCode())
	}
	return audit.Short(a.GetOutcome())
}

// Is ends the test unless the answer has this verdict, and each text in its message.
func (a Answer) Is(verdict string, texts ...string) Answer {
	a.t.Helper()
	if a.Verdict() != verdict {
		a.t.Fatalf("want %s, got %v", verdict, a.ProposeResponse)
	}
	for _, text := range texts {
		if !strings.Contains(a.GetMessage(), text) {
			a.t.Fatalf("want %q in the message, got %q", text, a.GetMessage())
		}
	}
	return a
}

// WantError ends the test unless err is an RPC error with this code and text.
func (w *World) WantError(err error, code codes.Code, text string) {
	w.T.Helper()
	if status.Code(err) != code || !strings.Contains(status.Convert(err).Message(), text) {
		w.T.Fatalf("want %s with %q, got %v", code, text, err)
	}
}

// Action fetches an action as the caller sees it.
func (c *Caller) Action(id string) *gatev1.Action {
	c.replica.world.T.Helper()
	found, err := c.Admin.GetAction(c.Context(), &adminv1.GetActionRequest{ActionId: id})
	c.replica.world.Must(err)
	return found.GetAction()
}

// Audit reads the log through the API.
func (c *Caller) Audit() audit.Source {
	return func(ctx context.Context, request *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error) {
		return c.Admin.ListAudit(ctx, request)
	}
}

// Post sends a body to the HTTP port.
func (c *Caller) Post(method, contentType string, body []byte) (httpStatus int, response []byte) {
	w := c.replica.world
	w.T.Helper()
	request, err := http.NewRequestWithContext(c.Context(), http.MethodPost, c.replica.URL+method, bytes.NewReader(body))
	w.Must(err)
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", "Bearer "+c.token)
	reply, err := http.DefaultClient.Do(request)
	w.Must(err)
	response, err = io.ReadAll(reply.Body)
	w.Must(err)
	w.Must(reply.Body.Close())
	return reply.StatusCode, response
}

// CLI runs the interlock command with some input, and returns all that it printed.
func (c *Caller) CLI(input string, args ...string) (exitCode int, output string) {
	var out strings.Builder
	exitCode = cli.Run(c.Context(), c.signedIn(args), strings.NewReader(input), &out, &out)
	return exitCode, out.String()
}

// Stream runs the interlock command until ctx ends.
func (c *Caller) Stream(ctx context.Context, out io.Writer, args ...string) (exitCode int) {
	return cli.Run(ctx, c.signedIn(args), nil, out, io.Discard)
}

func (c *Caller) signedIn(args []string) []string {
	w := c.replica.world
	file, err := os.CreateTemp(string(w.Dir), "token")
	w.Must(err)
	_, err = file.WriteString(c.token)
	w.Must(err)
	w.Must(file.Close())
	return append(args, "--address", c.replica.URL, "--token-file", file.Name())
}
