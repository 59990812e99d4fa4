package identity

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/control"
)

func TestLinkExpires(t *testing.T) {
	for life, waits := range map[time.Duration]bool{linkLife: true, -time.Second: false} {
		parent, code := newIssued("", time.Hour), newIssued(sourceCode, life)
		code.Token.ParentId = parent.Token.GetId()
		state, err := control.New(1, []proto.Message{&adminv1.Principal{Name: "user:a", Tokens: []*adminv1.Token{parent.Token, code.Token}}})
		if err != nil || LinkWaits(state, code.Secret) != waits {
			t.Errorf("with %s left, want %t (%v)", life, waits, err)
		}
	}
}
