package git

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

const (
	defaultLogLimit = 20
	// These keep one commit within the smallest page, however it is escaped.
	maxMessageBytes = 2048
	maxLineBytes    = 200
)

type logResult struct {
	Commit string `json:"commit"`
	paging
	Commits []loggedCommit `json:"commits"`
}

type loggedCommit struct {
	ID         string   `json:"id"`
	Parents    []string `json:"parents"`
	Author     string   `json:"author"`
	Date       string   `json:"date"`
	Message    string   `json:"message"`
	MessageCut bool     `json:"message_cut,omitzero"`
}

func (c *component) log(ctx context.Context, call kit.Call, args *gitv1.Log) (kit.Result, error) {
	r, err := c.beginRead(ctx, call, args)
	if err != nil {
		return kit.Result{}, err
	}
	p := newPage(call)
	var commits []loggedCommit
	skip, limit := r.from.item, cmp.Or(int(args.GetLimit()), defaultLogLimit)
	err = r.Log(ctx, r.commit.ID, args.GetPath(), func(commit objects.Commit) error {
		if skip--; skip >= 0 {
			return nil
		}
		if len(commits) < limit {
			if logged := p.showCommit(commit); p.fits(logged) {
				commits = append(commits, logged)
				return nil
			}
		}
		p.Cursor = r.from.at(r.from.item+len(commits), 0)
		return objects.ErrStop
	})
	return p.result(logResult{r.from.commit, p.paging, commits}), err
}

func (p *page) showCommit(commit objects.Commit) loggedCommit {
	logged := loggedCommit{ID: commit.ID.String(), Date: commit.Author.When().Format(time.RFC3339)}
	logged.Author, _ = p.showCut(commit.Author.Who(), maxLineBytes)
	logged.Message, logged.MessageCut = p.showCut(strings.TrimRight(commit.Message, "\n"), maxMessageBytes)
	for _, parent := range commit.Parents {
		logged.Parents = append(logged.Parents, parent.String())
	}
	return logged
}

// subject redacts the whole message first, because a secret can span lines.
func (p *page) subject(commit objects.Commit) string {
	line, _, _ := strings.Cut(p.redact(commit.Message), "\n")
	subject, _ := p.showCut(line, maxLineBytes)
	return subject
}

type branchesResult struct {
	Total   int    `json:"total"`
	Default string `json:"default,omitempty"`
	paging
	Branches []listedBranch `json:"branches"`
}

type listedBranch struct {
	Name      string `json:"name"`
	Commit    string `json:"commit"`
	Date      string `json:"date"`
	Subject   string `json:"subject"`
	Protected bool   `json:"protected,omitzero"`
}

func (c *component) branches(ctx context.Context, call kit.Call, args *gitv1.Branches) (kit.Result, error) {
	from, err := parseCursor(args.GetCursor())
	if err != nil {
		return kit.Result{}, err
	}
	v, err := c.view(ctx, call)
	if err != nil {
		return kit.Result{}, err
	}
	tips, err := v.Branches(call.Scope.Match)
	if err != nil {
		return kit.Result{}, err
	}
	p := newPage(call)
	out := branchesResult{Total: len(tips)}
	if call.Scope.Match(v.Default) {
		out.Default = p.show(v.Default)
		p.room -= jsonSize(out.Default)
	}
	names := slices.Sorted(maps.Keys(tips))
	for i := from.item; i < len(names); i++ {
		tip, err := v.Commit(tips[names[i]])
		if err != nil {
			return kit.Result{}, err
		}
		branch := listedBranch{p.show(names[i]), tip.ID.String(), tip.Author.When().Format(time.RFC3339), p.subject(tip), c.options.protectsBranch(v, names[i])}
		if !p.fits(branch) {
			p.Cursor = cursor{}.at(i, 0)
			break
		}
		out.Branches = append(out.Branches, branch)
	}
	out.paging = p.paging
	return p.result(out), nil
}
