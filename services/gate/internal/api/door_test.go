package api_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestEveryMethodNeedsAToken(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	for _, service := range []grpc.ServiceDesc{gatev1.GateService_ServiceDesc, adminv1.AdminService_ServiceDesc} {
		if len(service.Streams) > 0 {
			t.Errorf("%s has a streaming method, which wouldn't pass the door", service.ServiceName)
		}
		for _, method := range service.Methods {
			for _, token := range []string{"", "wrong"} {
				if status, body := w.WithToken(token).Post("/"+service.ServiceName+"/"+method.MethodName, "application/json", []byte("{}")); status != http.StatusUnauthorized {
					t.Errorf("%s with the token %q: %d %s", method.MethodName, token, status, body)
				}
			}
		}
	}
	_, err := w.WithToken("wrong").Propose(t.Context(), Read())
	w.WantError(err, codes.Unauthenticated, "unknown")

	w.Restart("full")
	if records := w.Records(&adminv1.AuditFilter{Kind: "sign_in.failure"}); len(records) != 2 {
		t.Errorf("want the first failure and a count of the rest, got %v", records)
	}
}

func TestEveryAdminMethodDeclaresARightThatNoAgentCanHold(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing(`subjects: ["user:admin"]`, `subjects: ["user:admin", "agent:demo"]`)})
	methods, guarded := adminv1.File_interlock_admin_v1_admin_proto.Services().Get(0).Methods(), 0
	for i := range methods.Len() {
		name, right := string(methods.Get(i).Name()), proto.GetExtension(methods.Get(i).Options(), adminv1.E_Right)
		if right == "" {
			t.Errorf("%s declares no right", name)
		}
		if right == "self" {
			continue
		}
		guarded++
		if status, body := w.As(Agent).Post("/interlock.admin.v1.AdminService/"+name, "application/json", []byte("{}")); status != http.StatusForbidden {
			t.Errorf("%s for an agent with the admin role: %d %s", name, status, body)
		}
	}
	if records := w.Records(&adminv1.AuditFilter{Kind: "admin.refusal"}); len(records) != guarded {
		t.Errorf("%d of %d refusals were recorded", len(records), guarded)
	}
}

func TestTokenWorksUntilItExpiresOrIsRevoked(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	other := w.Start("full")
	issue := func(life time.Duration) *adminv1.IssueTokenResponse {
		issued, err := w.As(Admin).Admin.IssueToken(t.Context(), &adminv1.IssueTokenRequest{Principal: Agent, Life: durationpb.New(life)})
		w.Must(err)
		w.WithToken(issued.GetSecret()).Send(Read()).Is("OK")
		return issued
	}
	awaitRefusal := func(r *Replica, token string) {
		w.Eventually("the token is refused", func() bool {
			_, err := r.WithToken(token).Gate.ListTools(t.Context(), &gatev1.ListToolsRequest{})
			return err != nil
		})
	}
	brief, lasting := issue(3*time.Second), issue(time.Hour)
	_, err := w.As(Admin).Admin.RevokeTokens(t.Context(), &adminv1.RevokeTokensRequest{Principal: Agent, TokenId: lasting.GetToken().GetId()})
	w.Must(err)
	awaitRefusal(other, lasting.GetSecret())
	awaitRefusal(w.Replica, brief.GetSecret())
	w.As(Agent).Send(Read()).Is("OK")

	// A first token that was revoked must not come back at the next boot.
	w.As(Admin).CLI("", "principal", "revoke", Agent)
	w.Restart("full")
	awaitRefusal(w.Replica, w.Token(Agent))

	_, err = w.As(Admin).Admin.IssueToken(t.Context(), &adminv1.IssueTokenRequest{Principal: "system:settle"})
	w.WantError(err, codes.FailedPrecondition, "agent:NAME or user:NAME")
}

func TestActionsAreSeenOnlyByProposerApproversAndAuditors(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Edited(Required, `"user:approver", "user:second"`, `"user:approver"`)})
	id := w.As(Agent).Send(Commit("fix", "a", "a")).GetActionId()
	for principal, sees := range map[string]bool{Agent: true, Approver: true, Auditor: true, OtherAgent: false, Second: false} {
		_, err := w.As(principal).Admin.GetAction(t.Context(), &adminv1.GetActionRequest{ActionId: id})
		_, listed := w.As(principal).CLI("", "actions", "list", "--principal", Agent)
		if (err == nil) != sees || strings.Contains(listed, id) != sees {
			t.Errorf("%s: %v, and the list is %s", principal, err, listed)
		}
	}
}

func TestMisspeltJSONFieldIsRefusedByName(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	body := `{"component": "demo", "tool": "git_commit", "dryrun": true, "args_json": "{\"branch\": \"fix\", \"message\": \"m\"}"}`
	status, answer := w.As(Agent).Post(gatev1.GateService_Propose_FullMethodName, "application/json", []byte(body))
	if status != http.StatusBadRequest || !strings.Contains(string(answer), "dryrun") || w.Branches() != "main" {
		t.Errorf("got %d %s", status, answer)
	}
}

func TestHugeRequestIsRefusedAndTheConnectionLives(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	_, err := w.As(Agent).Propose(t.Context(), Call("git_log", strings.Repeat(" ", 20<<20)))
	w.WantError(err, codes.ResourceExhausted, "larger than max")
	w.As(Agent).Send(Read()).Is("OK")
}

// holdReads makes each Read wait until release is called.
func holdReads(w *World) (release func()) {
	held, release := context.WithCancel(w.T.Context())
	w.Adapter.Hook(Hooks{Read: func(ctx context.Context, in *adapterv1.ReadRequest) (*adapterv1.ReadResponse, error) {
		<-held.Done()
		return w.Adapter.Real.Read(ctx, in)
	}})
	return release
}

func TestLoadPastTheLimitIsShed(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.Limits.CallsInFlight = 2 }})
	release, answers := holdReads(w), make(chan Answer)
	for range 2 {
		go func() { answers <- w.As(Agent).Send(Read()) }()
	}
	w.Eventually("two reads are in flight", func() bool { return w.Adapter.Calls("Read") == 2 })
	_, err := w.As(Agent).Propose(t.Context(), Read())
	w.WantError(err, codes.ResourceExhausted, "limit")
	release()
	(<-answers).Is("OK")
	(<-answers).Is("OK")
	w.As(Agent).Send(Read()).Is("OK")
}

// A default gRPC server hangs up at the fourth ping within five minutes.
func TestKeepAlivePingsAreWelcome(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	conn, err := net.Dial("tcp", w.GRPCAddress)
	w.Must(err)
	defer func() { w.Must(conn.Close()) }()
	_, err = io.WriteString(conn, http2.ClientPreface)
	w.Must(err)
	framer := http2.NewFramer(conn, conn)
	w.Must(framer.WriteSettings())
	for range 5 {
		w.Must(framer.WritePing(false, [8]byte{}))
		for answered := false; !answered; {
			frame, err := framer.ReadFrame()
			w.Must(err)
			if goodbye, ok := frame.(*http2.GoAwayFrame); ok {
				t.Fatalf("the gate hung up: %s", goodbye.DebugData())
			}
			_, answered = frame.(*http2.PingFrame)
		}
		time.Sleep(1100 * time.Millisecond)
	}
}
