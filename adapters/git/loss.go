package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

const maxLostCommitsShown = 1000

// loss is what deleting a branch would cost.
type loss struct {
	branch string
	tip    objects.ID
	// commits are those in tip's history that none of others has.
	commits []objects.ID
	others  map[string]objects.ID
}

func (v view) otherBranches(branch string) (map[string]objects.ID, error) {
	return v.Branches(func(name string) bool { return name != branch })
}

func (v view) lossOf(ctx context.Context, branch string, tip objects.ID) (l loss, err error) {
	l = loss{branch: branch, tip: tip}
	if l.others, err = v.otherBranches(branch); err == nil {
		l.commits, err = v.Exclusive(ctx, tip, slices.Collect(maps.Values(l.others)))
	}
	return l, err
}

// digest covers the lost commits, so a deletion never costs more than its preview showed.
func (l loss) digest() string {
	if len(l.commits) == 0 {
		return l.tip.String()
	}
	sum := sha256.New()
	for _, id := range l.commits {
		sum.Write(id[:])
	}
	return fmt.Sprintf("%s-%x", l.tip, sum.Sum(nil))
}

func (l loss) changed() error {
	return kit.StateChangedf("branch %q has moved or gone since the preview, or the commits that only it has are no longer the same", l.branch)
}

// confirmLoss runs under a lock that Git waits for, so it walks the history
// again only if another branch has moved.
func (v view) confirmLoss(ctx context.Context, planned loss) error {
	others, err := v.otherBranches(planned.branch)
	if err != nil || maps.Equal(others, planned.others) {
		return err
	}
	now, err := v.lossOf(ctx, planned.branch, planned.tip)
	if err == nil && now.digest() != planned.digest() {
		return planned.changed()
	}
	return err
}

// describeLoss is a diff that removes a line for the branch, and one for each lost commit.
func (v view) describeLoss(l loss) (string, error) {
	lines := []string{fmt.Sprintf("branch %s at %s", l.branch, l.tip)}
	p := newPage(v.Call)
	for _, id := range l.commits[:min(len(l.commits), maxLostCommitsShown)] {
		commit, err := v.Commit(id)
		if err != nil {
			return "", err
		}
		lines = append(lines, fmt.Sprintf("commit %s %s", id, p.subject(commit)))
	}
	if more := len(l.commits) - maxLostCommitsShown; more > 0 {
		lines = append(lines, "and "+kit.Count(more, "more commit", "more commits"))
	}
	return fmt.Sprintf("--- refs/heads/%s\n+++ /dev/null\n@@ -1,%d +0,0 @@\n-%s\n", l.branch, len(lines), strings.Join(lines, "\n-")), nil
}
