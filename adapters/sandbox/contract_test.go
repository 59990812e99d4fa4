package sandbox

import (
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	adaptertest.Run(t, adaptertest.Subject[*site]{
		Adapter: Adapter(),
		Setup: func(t *testing.T) (*site, string) {
			s := newSite(t, files{"project/build.sh": "echo built >out", "project/.git/HEAD": "main"})
			return s, s.path("sandbox.yaml")
		},
		Fingerprint: func(_ *testing.T, s *site) string { return s.listing("project") },
		Reads:       []adaptertest.Read{{Tool: "sandbox_describe", Args: `{}`, Want: "/workspace/.git"}},
		Changes: []adaptertest.Change[*site]{{
			Tool: "sandbox_run", Args: `{"command":["sh","build.sh"]}`,
			DisturbTarget: func(_ *testing.T, s *site) { s.write(files{"project/build.sh": "echo other >out"}) },
			DisturbOther:  func(_ *testing.T, s *site) { s.write(files{"project/.git/FETCH_HEAD": "fetched"}) },
		}},
	})
}
