package prometheus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/version"
)

const maxReplyBytes = 32 << 20

// server is Prometheus or Alertmanager. Their own clients read replies of any size.
type server struct {
	name, url string
	client    *http.Client
}

// request is a GET, unless it says otherwise.
type request struct {
	method, path string
	query        url.Values
	body         any
}

// asGate is for Observe, which the gate runs in its own name and with no scope.
func asGate(call kit.Call) kit.Call {
	call.Scope = []string{everywhere}
	return call
}

// do is the only way to a server. Its error is a [kit.Failure] only if the server certainly did nothing.
func (s server) do(ctx context.Context, call kit.Call, r request, into any) (http.Header, error) {
	// PromQL and matchers reach any series, so a narrower scope couldn't be kept.
	if !call.Scope.All() {
		return nil, kit.OutOfScopef(`%s isn't divided into namespaces, so this tool needs a role with namespaces: ["*"]`, s.name)
	}
	if s.url == "" {
		return nil, kit.Rejectedf("this component has no Alertmanager; an operator can set options.alertmanager")
	}
	sent, err := s.build(ctx, call, r)
	if err != nil {
		return nil, kit.NothingChanged(err)
	}
	response, err := s.client.Do(sent)
	if err != nil {
		return nil, fmt.Errorf("%s gave no answer: %w", s.name, errors.Unwrap(err))
	}
	defer response.Body.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s's answer broke off: %w", s.name, err)
	case response.StatusCode != http.StatusOK:
		return nil, s.failure(response, text)
	case len(text) > maxReplyBytes && sent.Method == http.MethodGet:
		return nil, kit.Rejectedf("%s's answer is over %d MiB; ask for fewer series or a shorter span", s.name, maxReplyBytes>>20)
	case into == nil:
		return response.Header, nil
	}
	if err := decode(text, into); err != nil {
		return nil, fmt.Errorf("the answer is not one of %s's; is its URL right? %w", s.name, err)
	}
	return response.Header, nil
}

func decode(text []byte, into any) error {
	return json.Unmarshal(text, into, jsontext.AllowInvalidUTF8(true))
}

func (s server) build(ctx context.Context, call kit.Call, r request) (_ *http.Request, err error) {
	var body []byte
	if r.body != nil {
		if body, err = kit.Encode(r.body); err != nil {
			return nil, err
		}
	}
	sent, err := http.NewRequestWithContext(ctx, r.method, strings.TrimSuffix(s.url, "/")+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	sent.URL.RawQuery = r.query.Encode()
	agent := "interlock/" + version.String()
	if call.ActionID != "" {
		agent += " action/" + call.ActionID
	}
	sent.Header = http.Header{"User-Agent": {agent}, "Accept": {"application/json"}}
	if body != nil {
		sent.Header.Set("Content-Type", "application/json")
	}
	if call.Credential != "" {
		sent.Header.Set("Authorization", "Bearer "+call.Credential)
	}
	return sent, nil
}

func (s server) failure(response *http.Response, text []byte) error {
	var said struct {
		Error   string `json:"error"`
		Message string `json:"message"`
	}
	if decode(text, &said) != nil {
		_ = decode(text, &said.Message) // Alertmanager gives a bare string; a proxy's page is left out
	}
	message := strings.TrimSuffix(fmt.Sprintf("%s answered %s: %s", s.name, response.Status, said.Error+said.Message), ": ")
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return kit.Rejectedf("%s refused the adapter's credential", s.name)
	case status == http.StatusTooManyRequests:
		return kit.Unavailablef("%s", message)
	case status == http.StatusNotFound:
		return notFound{kit.Rejectedf("%s", message)}
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return kit.Rejectedf("%s", message)
	}
	return errors.New(message)
}

type notFound struct{ error }

func (n notFound) Unwrap() error { return n.error }
