package mcpserver

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/interlock/interlock/services/gate/internal/transport"
)

// HTTP is how a server is put on the gate's HTTP port.
type HTTP struct {
	Authenticate    func(context.Context) error
	MaxRequestBytes int
	// Metadata is the URL that tells a client where to get a token.
	Metadata string
	// BehindProxy lets a request that comes over loopback name another host.
	BehindProxy bool
}

// Handler reads no body before it knows the caller.
func (h HTTP) Handler(server *mcp.Server) http.Handler {
	streamable := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true,
		MaxRequestBodyBytes: int64(h.MaxRequestBytes), DisableLocalhostProtection: h.BehindProxy,
	})
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := transport.Incoming(r.Context(), r.Header, r.RemoteAddr)
		if err := h.Authenticate(ctx); status.Code(err) == codes.Unavailable {
			http.Error(w, status.Convert(err).Message(), http.StatusServiceUnavailable)
			return
		} else if err != nil {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+h.Metadata+`"`)
			http.Error(w, status.Convert(err).Message(), http.StatusUnauthorized)
			return
		}
		streamable.ServeHTTP(w, r.WithContext(ctx))
	}))
}
