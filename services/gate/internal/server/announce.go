package server

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/version"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// announce tells the other replicas how this one stands, whenever that changes and before they would forget it.
func (g *Gate) announce(ctx context.Context) {
	h := g.handlers
	host, _ := os.Hostname() // the random part tells it apart anyway
	name := host + "/" + strings.ToLower(rand.Text()[:6])
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for said := (*adminv1.Replica)(nil); ; {
		now := &adminv1.Replica{
			Name: name, Version: version.String(), FloorUp: h.Floor.Up(), Seen: said.GetSeen(),
			PolicyRevision: h.Policy.Bundle().Revision, PolicyProblem: h.Policy.Problem() != "",
		}
		if h.Store.Problem() == nil && (!proto.Equal(now, said) || time.Since(said.GetSeen().AsTime()) > store.ReplicaLife/3) {
			if now.Seen = timestamppb.Now(); h.Store.Announce(ctx, now) == nil {
				said = now
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
