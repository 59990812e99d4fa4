package signin

import (
	"net/http"

	"github.com/interlock/interlock/services/gate/internal/config"
)

// ResourcePath is where metadata is: a resource's own path follows it.
const ResourcePath = "/.well-known/oauth-protected-resource"

// Resource tells an OAuth client where to get a token for a path (RFC 9728).
// It names only issuers for agents: an MCP client must never hold a person's rights.
func Resource(c *config.Config, path string) http.Handler {
	document := map[string]any{"resource": c.PublicURL + path, "resource_name": "Interlock", "bearer_methods_supported": []string{"header"}}
	var servers []string
	for _, issuer := range c.SignIn.Issuers {
		if issuer.Advertise {
			servers = append(servers, issuer.Issuer)
			document["authorization_servers"] = servers
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, document) })
}
