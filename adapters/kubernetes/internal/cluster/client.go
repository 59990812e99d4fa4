// Package cluster speaks to an API server, knowing only its address, its CA and a token.
//
// It is plain HTTP, because client-go links an exec plugin and impersonation,
// and sends a write again when a server asks it to.
package cluster

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/version"
)

const maxReplyBytes = 64 << 20

// Server is safe for concurrent use.
type Server struct {
	url     string
	client  *http.Client
	catalog catalog
}

// New reaches nothing yet.
func New(endpoint string, roots *x509.CertPool) *Server {
	return &Server{url: strings.TrimSuffix(endpoint, "/"), client: kit.HTTPClient(roots)}
}

// Session is one identity's use of a server.
type Session struct {
	*Server
	token, userAgent string
}

// As puts the action's id, if there is one, where the server's audit log shows it.
func (s *Server) As(token, actionID string) Session {
	userAgent := "interlock/" + version.String()
	if actionID != "" {
		userAgent += " action/" + actionID
	}
	return Session{s, token, userAgent}
}

// Request is a GET of JSON, unless it says otherwise.
type Request struct {
	Method, Path        string
	Query               url.Values
	Accept, ContentType string
	Body                any
}

// Refusal is an answer by which the server says that it did nothing.
type Refusal struct{ metav1.Status }

func (r *Refusal) Error() string { return r.Message }

func (r *Refusal) Unwrap() error {
	if r.Code == http.StatusTooManyRequests {
		return kit.Unavailablef("%s", r.Message)
	}
	return kit.Rejectedf("%s", r.Message)
}

// RefusedWith returns the refusal in err if it has this HTTP status, or nil.
func RefusedWith(err error, status int32) *Refusal {
	if r, ok := errors.AsType[*Refusal](err); ok && r.Code == status {
		return r
	}
	return nil
}

// Open returns the body of a successful answer.
func (s Session) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = kit.Encode(r.Body); err != nil {
			return nil, kit.Invalidf("%v", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, s.url+r.Path, bytes.NewReader(body))
	if err != nil {
		return nil, kit.Invalidf("%v", err)
	}
	request.URL.RawQuery = r.Query.Encode()
	request.Header = http.Header{"User-Agent": {s.userAgent}, "Accept": {strings.TrimPrefix(r.Accept+",application/json", ",")}}
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	if body != nil {
		request.Header.Set("Content-Type", r.ContentType)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the API server gave no answer: %w", errors.Unwrap(err))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close() //nolint:errcheck // only read
	return nil, failure(response)
}

func failure(response *http.Response) error {
	r := &Refusal{}
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if json.Unmarshal(text, &r.Status) != nil || r.Message == "" {
		r.Message = "the API server answered " + response.Status
	}
	if r.Code = int32(response.StatusCode); r.Code == http.StatusUnauthorized { //nolint:gosec // three digits
		r.Message = "the API server refused the adapter's credential"
	}
	// The server takes a misspelt field in an apply for a fault of its own.
	if r.Code >= http.StatusInternalServerError && !strings.HasPrefix(r.Message, "failed to create typed patch object") {
		return errors.New(r.Message)
	}
	return r
}

// Bytes returns a whole answer.
func (s Session) Bytes(ctx context.Context, r Request) ([]byte, error) {
	body, err := s.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	if len(text) > maxReplyBytes {
		return nil, fmt.Errorf("the API server's answer is over %d MiB; ask for less", maxReplyBytes>>20)
	}
	return text, err
}

// Do decodes the answer as the server itself would, so that whole numbers stay exact.
func (s Session) Do(ctx context.Context, r Request, into any) error {
	text, err := s.Bytes(ctx, r)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
