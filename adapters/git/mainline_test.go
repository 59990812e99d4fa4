package git

import (
	"fmt"
	"testing"
)

// onFeature is a clone of a repository whose default branch is trunk, with feature checked out.
func onFeature(t *testing.T) fixture {
	origin := newFixture(t)
	origin.Git("branch", "trunk")
	origin.Git("symbolic-ref", "HEAD", "refs/heads/trunk")
	clone := origin.clone()
	for _, branch := range []string{"main", "master", "fix"} {
		clone.Git("branch", branch)
	}
	clone.Git("switch", "--create", "feature")
	return serve(clone, clone.Path)
}

func TestMainlineStaysProtectedUnderACheckout(t *testing.T) {
	f := onFeature(t)
	for _, branch := range []string{"main", "master", "trunk"} {
		holds(t, fmt.Sprint(f.preview(f.commitCall(branch, put("a", ""))).GetClasses()), "PUBLISH")
		f.refuses(f.deleteCall(branch), rejected, "default branch")
	}
	for _, branch := range read[branchesResult](f, "git_branches", args{}).Branches {
		equal(t, branch.Protected, branch.Name != "fix")
	}
}

func TestOtherBranchesStayFreeUnderACheckout(t *testing.T) {
	f := onFeature(t)
	preview, _ := f.run(f.commitCall("fix", put("a", "")))
	equal(t, len(preview.GetClasses()), 0)
	f.run(f.deleteCall("fix"))

	told := serve(f.Repo, f.Path, "options: {default_branch: trunk, protected_branches: [trunk]}")
	equal(t, len(told.preview(told.commitCall("master", put("a", ""))).GetClasses()), 0)
	told.run(told.deleteCall("master"))
}

func TestCheckoutOpensNoBranchToCallers(t *testing.T) {
	f := onFeature(t).scoped("agent/*")
	f.Git("commit", "--allow-empty", "-m", "Private")
	for _, base := range []string{"", "feature", f.Tip("feature")} {
		f.refuses(f.branchCall("agent/a", base), outOfScope, "base:")
	}
	reader := f.scoped("agent/*", "feature")
	reader.run(reader.commitCall("agent/a"))
	f.Git("switch", "main")
	f.run(f.commitCall("agent/b"))
	equal(t, f.Tip("agent/b"), f.Tip("main"))
}
