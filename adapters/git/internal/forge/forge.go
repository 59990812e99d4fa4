// Package forge finds and opens pull requests on GitHub and Gitea, whose APIs
// for that are nearly the same.
package forge

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/interlock/interlock/adapters/kit"
)

const (
	maxPages       = 40
	maxAnswerBytes = 32 << 20
)

// Forge is one repository's pull requests. It is safe for concurrent use.
type Forge struct {
	address Address
	client  *http.Client
}

// New doesn't contact the server. Nil roots mean the system's.
func New(address Address, roots *x509.CertPool) *Forge { return &Forge{address, kit.HTTPClient(roots)} }

// Close drops idle connections.
func (f *Forge) Close() { f.client.CloseIdleConnections() }

// Pull is a pull request, as the forge describes it.
type Pull struct {
	Number      uint32
	URL         string `json:"html_url"`
	State       string
	Title, Body string
	Head, Base  End
}

// End is a pull request's head or base.
type End struct {
	Label, Ref, SHA string
	Repo            struct{ ID int64 }
}

// Proposal is a pull request to open.
type Proposal struct {
	Head  string `json:"head"`
	Base  string `json:"base"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

// FindOpen returns the open pull request from head to base, or the zero Pull.
func (f *Forge) FindOpen(ctx context.Context, call kit.Call, head, base string) (Pull, error) {
	pull, complete, err := f.find(ctx, call, "open", head, base, func(p Pull) bool { return p.State == "open" })
	if err == nil && !complete {
		err = kit.Unavailablef("the forge lists %d or more pages of open pull requests, too many to rule out one for these branches", maxPages)
	}
	return pull, err
}

// FindRecent looks among the newest pull requests from head to base, closed and merged ones too.
func (f *Forge) FindRecent(ctx context.Context, call kit.Call, head, base string, match func(Pull) bool) (Pull, error) {
	pull, _, err := f.find(ctx, call, "all", head, base, match)
	return pull, err
}

// find reads until a page is empty, since a server may cap a page's size. Both forges list the newest first.
func (f *Forge) find(ctx context.Context, call kit.Call, state, head, base string, match func(Pull) bool) (_ Pull, complete bool, _ error) {
	query := url.Values{"state": {state}, "base_branch": {base}, "limit": {"50"}}
	if f.address.kind == GitHub {
		query = url.Values{"state": {state}, "base": {base}, "head": {f.address.owner + ":" + head}, "per_page": {"100"}}
	}
	for page := 1; page <= maxPages; page++ {
		query.Set("page", strconv.Itoa(page))
		var pulls []Pull
		status, answer, err := f.send(ctx, call, http.MethodGet, "?"+query.Encode(), nil)
		if err == nil && status != http.StatusOK {
			err = refusal(call, status, answer)
		} else if err == nil {
			err = json.Unmarshal(answer, &pulls)
		}
		if err != nil {
			return Pull{}, false, kit.NothingChanged(fmt.Errorf("list pull requests: %w", err))
		}
		if len(pulls) == 0 {
			return Pull{}, true, nil
		}
		for _, pull := range pulls {
			if f.joins(pull, head, base) && match(pull) {
				return pull, true, nil
			}
		}
	}
	return Pull{}, false, nil
}

// joins leaves out a fork's branch of the same name.
func (f *Forge) joins(pull Pull, head, base string) bool {
	name := pull.Head.Ref
	if f.address.kind == Gitea {
		name = pull.Head.Label // its ref changes once the branch is deleted
	}
	return name == head && pull.Base.Ref == base && pull.Head.Repo.ID == pull.Base.Repo.ID
}

// Open sends one request. After a [kit.Failure] nothing was opened.
func (f *Forge) Open(ctx context.Context, call kit.Call, proposal Proposal) (pull Pull, err error) {
	body, err := json.Marshal(proposal)
	if err != nil {
		return pull, kit.NothingChanged(err)
	}
	status, answer, err := f.send(ctx, call, http.MethodPost, "", body)
	switch {
	case err != nil:
		return pull, err
	case status != http.StatusCreated:
		return pull, refusal(call, status, answer)
	}
	err = json.Unmarshal(answer, &pull)
	return pull, err
}

func (f *Forge) send(ctx context.Context, call kit.Call, method, query string, body []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, f.address.pulls+query, bytes.NewReader(body))
	if err != nil {
		return 0, nil, kit.NothingChanged(err)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "interlock ("+call.ActionID+")")
	if f.address.kind == GitHub {
		request.Header.Set("Accept", "application/vnd.github+json")
	}
	if call.Credential != "" {
		request.Header.Set("Authorization", "Bearer "+call.Credential)
	}
	response, err := f.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response.StatusCode, answer, err
}

// refusal is certain only for a client error: a 5xx or a redirect may follow a write.
func refusal(call kit.Call, status int, answer []byte) error {
	var said struct {
		Message string
		Errors  []struct{ Message string }
	}
	_ = json.Unmarshal(answer, &said) // a proxy's answer isn't JSON
	for _, detail := range said.Errors {
		said.Message += "; " + detail.Message
	}
	err := fmt.Errorf("the forge answers %d: %.500s", status, call.Redactor.Text(said.Message))
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusRequestTimeout {
		return kit.Rejectedf("%v", err)
	}
	return err
}
