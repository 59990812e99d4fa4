package bench

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/process"
)

// sidecarProxy is what a team would assemble instead: it asks an OPA server,
// inserts a plain row (two for a mutation), and calls the adapter once.
type sidecarProxy struct {
	gatev1.GateServiceServer // only Propose is called

	estate   *estate
	agents   map[[sha256.Size]byte]int
	opa      *http.Client
	opaURL   string
	database *pgxpool.Pool
	adapter  adapterv1.AdapterServiceClient
}

func serveSidecar(ctx context.Context, listener net.Listener, s setup) (err error) {
	p := &sidecarProxy{
		estate: newEstate(s.Scale), agents: map[[sha256.Size]byte]int{}, opaURL: "http://" + s.OPA + "/v1/data/sidecar/decision",
		opa: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}},
	}
	for i := range agents {
		p.agents[sha256.Sum256([]byte("Bearer "+agentToken(i)))] = i
	}
	if p.database, err = pgxpool.New(ctx, s.Database); err != nil {
		return err
	}
	if _, err := p.database.Exec(ctx, `CREATE TABLE log (id bigserial PRIMARY KEY, time timestamptz DEFAULT now(),
		principal text, component text, tool text, outcome text, body text)`); err != nil {
		return err
	}
	keys, err := s.keys("gate").Load()
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient("passthrough:///"+s.Adapter, append(process.GRPCDialOptions(), grpc.WithTransportCredentials(credentials.NewTLS(keys.ForGate(""))))...)
	if err != nil {
		return err
	}
	p.adapter = adapterv1.NewAdapterServiceClient(conn)
	server := grpc.NewServer(process.GRPCServerOptions()...)
	gatev1.RegisterGateServiceServer(server, p)
	context.AfterFunc(ctx, server.Stop)
	return server.Serve(listener)
}

func (p *sidecarProxy) Propose(ctx context.Context, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
	agent, known := p.agents[sha256.Sum256([]byte(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "")))]
	if !known {
		return nil, status.Error(codes.Unauthenticated, "unknown token")
	}
	principal := agentName(agent)
	record := func(outcome gatev1.Outcome, body string) error {
		_, err := p.database.Exec(ctx, "INSERT INTO log (principal, component, tool, outcome, body) VALUES ($1, $2, $3, $4, $5)",
			principal, request.GetComponent(), request.GetTool(), outcome.String(), body)
		return err
	}
	outcome, err := p.decide(ctx, decisionInput{
		principal, p.estate.rolesOf[agent], request.GetComponent(), request.GetTool(), request.GetReason(), json.RawMessage(request.GetArgsJson()),
	})
	if err == nil {
		err = record(outcome, request.GetArgsJson())
	}
	if err != nil || outcome != gatev1.Outcome_OUTCOME_OK {
		return &gatev1.ProposeResponse{Outcome: outcome}, err
	}
	call := &adapterv1.Call{Component: request.GetComponent(), Tool: request.GetTool(), ArgsJson: request.GetArgsJson()}
	if request.GetIdempotencyKey() == "" {
		read, err := p.adapter.Read(ctx, &adapterv1.ReadRequest{Call: call})
		return &gatev1.ProposeResponse{Outcome: outcome, ResultJson: read.GetResultJson()}, err
	}
	applied, err := p.adapter.Apply(ctx, &adapterv1.ApplyRequest{Call: call})
	if err != nil {
		return nil, err
	}
	// It verifies nothing, but answers so that one check serves both sides.
	outcome = gatev1.Outcome_OUTCOME_VERIFIED
	return &gatev1.ProposeResponse{Outcome: outcome, ResultJson: applied.GetResultJson()}, record(outcome, applied.GetResultJson())
}

type decisionInput struct {
	Principal string          `json:"principal"`
	Roles     []string        `json:"roles"`
	Component string          `json:"component"`
	Tool      string          `json:"tool"`
	Reason    string          `json:"reason"`
	Args      json.RawMessage `json:"args"`
}

func (p *sidecarProxy) decide(ctx context.Context, input decisionInput) (gatev1.Outcome, error) {
	body, err := json.Marshal(struct {
		Input decisionInput `json:"input"`
	}{input})
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.opaURL, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	response, err := p.opa.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	var answer struct{ Result *struct{ Deny, Ask []string } }
	if body, err = io.ReadAll(response.Body); err == nil {
		err = json.Unmarshal(body, &answer)
	}
	switch {
	case answer.Result == nil || len(answer.Result.Deny) > 0:
		return gatev1.Outcome_OUTCOME_REFUSED, err
	case len(answer.Result.Ask) > 0:
		return gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, err
	default:
		return gatev1.Outcome_OUTCOME_OK, err
	}
}
