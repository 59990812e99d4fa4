package git

// isMainline reports whether a branch is, or may be, the project's main line.
// HEAD alone can't say, because in a work tree it follows each checkout.
func (v view) isMainline(branch string) bool {
	return branch == "main" || branch == "master" || (branch != "" && branch == v.OriginHead)
}

// countsAsDefault also holds for the branches that a checkout may have displaced.
func (v view) countsAsDefault(branch string) bool {
	return branch == v.Default || (v.FollowsCheckout && v.isMainline(branch))
}

// defaultIsOpen reports whether any caller may start a branch from the default
// one. A branch that someone merely has checked out isn't open.
func (v view) defaultIsOpen() bool { return !v.FollowsCheckout || v.isMainline(v.Default) }

func (o options) protectsBranch(v view, branch string) bool {
	if o.ProtectedBranches != nil {
		return o.ProtectedBranches.Match(branch)
	}
	// Where the default branch is unknown, it could be this one.
	return branch == v.Default || v.Default == "" || v.isMainline(branch)
}
