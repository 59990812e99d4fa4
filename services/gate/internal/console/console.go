// Package console is the gate's web pages. It is a client of the API like the
// CLI, calling with the token in the browser's cookie, and so has no rights of its own.
package console

import (
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/signin"
	"github.com/interlock/interlock/services/gate/internal/transport"
)

//go:embed assets pages/*.html
var files embed.FS

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
	mostFormBytes = 32 << 10
)

type console struct {
	gate     gatev1.GateServiceClient
	admin    adminv1.AdminServiceClient
	traceURL string
	log      *slog.Logger
	renderer
}

// New serves every path that nothing else does.
func New(api grpc.ClientConnInterface, traceURL string, log *slog.Logger) http.Handler {
	c := &console{gatev1.NewGateServiceClient(api), adminv1.NewAdminServiceClient(api), traceURL, log, newRenderer()}
	mux := http.NewServeMux()
	for pattern, page := range map[string]pageFunc{
		"/{$}": c.overview, "/approvals": c.approvals, "/actions": c.actions, "/actions/{id}": c.action,
		"/audit": c.audit, "/incidents": c.incidents, "/components": c.components,
	} {
		mux.Handle("GET "+pattern, c.show(page))
	}
	for pattern, form := range map[string]formFunc{
		"/actions/{id}/approve": c.approve, "/actions/{id}/reject": c.reject, "/actions/{id}/undo": c.undo,
		"/stop": c.stop, "/stops/{id}/rearm": c.rearm, "/incidents": c.declare, "/incidents/{id}/{move}": c.command,
	} {
		mux.Handle("POST "+pattern, c.submit(form))
	}
	mux.HandleFunc("GET /signed-out", func(w http.ResponseWriter, r *http.Request) {
		c.write(w, r, http.StatusOK, view{Page: "signed-out", Title: "Sign in", Data: r.FormValue("problem")})
	})
	mux.HandleFunc("GET /welcome", func(w http.ResponseWriter, r *http.Request) {
		c.write(w, r, http.StatusOK, view{Page: "welcome", Title: "Sign in", Data: r.FormValue("code")})
	})
	assets, _ := fs.Sub(files, "assets") // it is embedded
	mux.Handle("GET /assets/{version}/{file}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("version") == c.version { // during an upgrade, a replica may be asked for another's
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		}
		http.ServeFileFS(w, r, assets, r.PathValue("file")) //nolint:gosec // embedded files alone
	}))
	return guarded(mux)
}

func guarded(next http.Handler) http.Handler {
	sameOrigin := http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		r.Body = http.MaxBytesReader(w, r.Body, mostFormBytes)
		sameOrigin.ServeHTTP(w, r)
	})
}

// signedIn returns nil, having sent the browser to sign in, if it has no token.
func signedIn(w http.ResponseWriter, r *http.Request) context.Context {
	token := signin.Token(r)
	if token == "" {
		toSignIn(w, r)
		return nil
	}
	return transport.Incoming(r.Context(), http.Header{"Authorization": {"Bearer " + token}}, r.RemoteAddr)
}

func toSignIn(w http.ResponseWriter, r *http.Request) {
	switch {
	case isRefresh(r):
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodGet:
		http.Redirect(w, r, "/auth/start?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
	default: // a form may not lead to another site
		http.Redirect(w, r, "/signed-out?problem=unsent", http.StatusSeeOther)
	}
}

// isRefresh reports whether a page's script asks, which uses only the parts that are live.
func isRefresh(r *http.Request) bool { return r.Header.Get("X-Refresh") != "" }

// pageFunc fills in a view, which already has the caller's status.
type pageFunc func(context.Context, *http.Request, *view) error

func (c *console) show(page pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx := signedIn(w, r)
		if ctx == nil {
			return
		}
		v, err := c.frame(ctx, r)
		if err == nil {
			err = page(ctx, r, &v)
		}
		if err != nil {
			c.fail(w, r, v, err)
			return
		}
		c.write(w, r, http.StatusOK, v)
	}
}

// formFunc returns the page to go on to.
type formFunc func(context.Context, *http.Request) (next string, _ error)

// submit asks nothing else first, so that a stop gets through whenever the API would take it.
func (c *console) submit(form formFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx := signedIn(w, r)
		if ctx == nil {
			return
		}
		var next string
		err := r.ParseForm()
		if err == nil {
			next, err = form(ctx, r)
		}
		if err != nil {
			v, _ := c.frame(ctx, r) // the first error is the one to tell
			c.fail(w, r, v, err)
			return
		}
		http.Redirect(w, r, next, http.StatusSeeOther)
	}
}

func (c *console) frame(ctx context.Context, r *http.Request) (v view, err error) {
	if v.Status, err = c.admin.Status(ctx, &adminv1.StatusRequest{Brief: true}); err != nil {
		return v, err
	}
	v.Refresh, v.Query = isRefresh(r), r.URL.Query()
	// With the store down, the rest of the page is still worth having.
	v.Waiting, v.WaitingProblem = c.admin.ListActions(ctx, &adminv1.ListActionsRequest{States: []gatev1.ActionState{gatev1.ActionState_ACTION_STATE_AWAITING_APPROVAL}, Limit: 100})
	return v, nil
}

func (c *console) fail(w http.ResponseWriter, r *http.Request, v view, err error) {
	code := http.StatusConflict
	switch status.Code(err) {
	case codes.Unauthenticated:
		toSignIn(w, r)
		return
	case codes.PermissionDenied:
		code = http.StatusForbidden
	case codes.NotFound:
		code = http.StatusNotFound
	case codes.Unavailable, codes.ResourceExhausted:
		code = http.StatusServiceUnavailable
	}
	v.Page, v.Title, v.Data = "problem", "This can't be shown", status.Convert(err).Message()
	if v.Status == nil { // so that the page still has its stop
		v.Status = &adminv1.StatusResponse{}
	}
	if r.Method == http.MethodPost {
		v.Title = "That didn't go through"
	}
	c.write(w, r, code, v)
}

func (c *console) write(w http.ResponseWriter, r *http.Request, code int, v view) {
	page, err := c.render(v)
	if err != nil {
		c.log.ErrorContext(r.Context(), "a console page went wrong", "page", v.Page, "error", err)
		http.Error(w, "The page went wrong; the gate's log has the cause.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = w.Write([]byte(page)) //nolint:gosec // from html/template
}
