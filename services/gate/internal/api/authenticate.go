package api

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/store"
	"github.com/interlock/interlock/services/gate/internal/trust"
)

const (
	// renewalGap is how often a busy agent's enrolment is written again.
	renewalGap = time.Hour
	enrolTime  = 10 * time.Second
)

// pending is a sign-in that needs the network or the store. The work has
// been started; whoever can afford to waits for it, and asks again.
type pending struct {
	// verified is false for a caller who may be anyone.
	verified bool
	wait     func(context.Context) error
}

// authenticate never waits, since gRPC calls it from the loop that reads a whole connection.
func (d *Door) authenticate(ctx context.Context, mayFetch bool) (identity.Principal, *pending, error) {
	agent, err := identity.Agent{}, errors.New(`send "Authorization: Bearer TOKEN"`)
	switch header := metadata.ValueFromIncomingContext(ctx, "authorization"); len(header) {
	case 0:
		if from, ok := peer.FromContext(ctx); ok {
			if secured, _ := from.AuthInfo.(credentials.TLSInfo); len(secured.State.VerifiedChains) > 0 {
				if agent, err = d.agents.ByCertificate(secured.State.VerifiedChains); err != nil {
					err = errors.New("the client certificate is refused: " + err.Error())
				}
			}
		}
	case 1:
		scheme, secret, _ := strings.Cut(header[0], " ")
		if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") {
			break
		}
		if strings.Count(secret, ".") != 2 {
			if who, ok := identity.Authenticate(d.parts.Store.Control(), secret); ok {
				return who, nil, nil
			}
			err = errors.New("the token is unknown, expired or revoked")
		} else if agent, err = d.agents.ByJWT(ctx, secret); err != nil {
			if needed, ok := errors.AsType[trust.KeysNeeded](err); ok && mayFetch {
				return identity.Principal{}, &pending{wait: needed.Wait}, nil
			}
			err = errors.New("the JWT is refused: " + err.Error())
		}
	}
	if err != nil {
		return identity.Principal{}, nil, d.refuse(ctx, err)
	}
	return d.enrolled(ctx, agent)
}

func (d *Door) enrolled(ctx context.Context, agent identity.Agent) (identity.Principal, *pending, error) {
	who, left, err := agent.Enrolled(d.parts.Store.Control())
	if err != nil {
		return who, nil, d.refuse(ctx, err)
	}
	// What the agent proposes now must outlast the wait for an approval.
	enough := d.parts.Config.Approvals.RequestLife + d.parts.Config.Approvals.Life
	if left > enough {
		return who, nil, nil
	}
	done := d.enrol(ctx, agent, enough)
	if left > 0 {
		return who, nil, nil
	}
	return who, &pending{verified: true, wait: func(ctx context.Context) error {
		select {
		case result := <-done:
			return result.Err
		case <-ctx.Done():
			return ctx.Err()
		}
	}}, nil
}

func (d *Door) enrol(ctx context.Context, agent identity.Agent, enough time.Duration) <-chan singleflight.Result {
	return d.enrolling.DoChan(agent.Source+" "+agent.Name+" "+strings.Join(agent.Groups, " "), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), enrolTime)
		defer cancel()
		if err := agent.Enrol(ctx, d.parts.Store, enough, enough+renewalGap); err != nil {
			return nil, err
		}
		return nil, d.parts.Store.Refresh(ctx) // another replica may have been first
	})
}

// Authenticate may wait. It is for a request that goes on to make calls, each of which must still be admitted.
func (d *Door) Authenticate(ctx context.Context) error {
	_, p, err := d.authenticate(ctx, true)
	if err != nil {
		return err
	}
	return d.finish(ctx, p)
}

// finish waits at most twice: for keys, and for an enrolment.
func (d *Door) finish(ctx context.Context, p *pending) (err error) {
	for p != nil {
		switch err = p.wait(ctx); {
		case errors.Is(err, trust.ErrUnreachable):
			return status.Error(codes.Unavailable, err.Error())
		case errors.Is(err, store.ErrUnavailable):
			return statusOf(err)
		case err != nil:
			return d.refuse(ctx, err)
		case p.verified:
			return nil
		}
		_, p, err = d.authenticate(ctx, false)
	}
	return err
}

func (d *Door) refuse(ctx context.Context, why error) error {
	d.Failed(ctx)
	return status.Error(codes.Unauthenticated, why.Error())
}

// Failed counts a failed sign-in for the log.
func (d *Door) Failed(ctx context.Context) { d.failures.add(ctx, d.parts.Store) }
