package repository

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/version"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// conversation is the requests of one fetch or push, in Git's smart HTTP protocol.
type conversation struct {
	client                     *http.Client
	url, service               string
	username, token, userAgent string
}

func (r *Remote) converse(service, token string) *conversation {
	return &conversation{r.client, r.url, service, r.username, token, "git/interlock-" + version.String()}
}

func (c *conversation) post(ctx context.Context, body []byte) (*http.Response, error) {
	return c.send(ctx, http.MethodPost, "/"+c.service, body)
}

// send returns a [kit.Failure] only where the server certainly did nothing.
func (c *conversation) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, NothingChanged(err)
	}
	request.Header.Set("User-Agent", c.userAgent)
	request.Header.Set("Cache-Control", "no-cache")
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+c.service+"-request")
		request.Header.Set("Accept", "application/x-"+c.service+"-result")
	}
	if c.token != "" {
		// GitHub, GitLab and Gitea all take a token as the password; GitLab takes no Bearer header.
		request.SetBasicAuth(c.username, c.token)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, statusError(response)
	}
	return response, nil
}

// statusError leaves out the body, which could echo a request's credential.
func statusError(response *http.Response) error {
	status := response.Status
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return kit.Rejectedf("the Git server refused the adapter's credential (%s)", status)
	case code == http.StatusNotFound:
		return kit.Unavailablef("the Git server has no such repository, or hides it from the adapter's credential (%s)", status)
	case code >= 400 && code < 500:
		return kit.Unavailablef("the Git server answered %s", status)
	case code >= 300 && code < 400:
		target, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		return fmt.Errorf("the Git server redirects to %s, which the adapter doesn't follow; an operator must correct the endpoint", target)
	default:
		return fmt.Errorf("the Git server answered %s", status)
	}
}
