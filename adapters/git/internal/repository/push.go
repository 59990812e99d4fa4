package repository

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

const maxReportBytes = 1 << 20

// Update implements [Repository]. A push names the tip that it replaces, and
// the server compares that under its own lock.
func (r *Remote) Update(ctx context.Context, token string, u Update) error {
	c := r.converse(receivePack, token)
	c.userAgent += " (" + u.ActionID + ")"
	ref := branchPrefix + u.Branch
	l, err := c.list(ctx)
	switch {
	case err != nil:
		return err
	case l.refs[ref] != u.Old:
		return ErrMoved
	case l.offered("report-status") == "":
		return kit.Rejectedf("the Git server doesn't report the result of a push")
	}
	request := bytes.NewBuffer(packet(nil, "%s %s %s\x00%s", u.Old, u.New, ref, l.offered("report-status", "side-band-64k")))
	request.WriteString(flushPacket)
	if !u.New.IsZero() {
		err = objects.WritePack(request, u.Objects)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return NothingChanged(err)
	}
	response, err := c.post(ctx, request.Bytes())
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	refusal, err := readReport(io.LimitReader(response.Body, maxReportBytes), l, ref)
	if err != nil || refusal == "" {
		return err
	}
	// Servers word a lost race in many ways, so look instead.
	switch l, err := c.list(ctx); {
	case err != nil || l.refs[ref] == u.Old:
		return kit.Rejectedf("the Git server refused the push: %s", refusal)
	case l.refs[ref] == u.New && len(u.Objects) > 0:
		return errors.New("the Git server refused the push, yet has its commit; a proxy may have sent it twice")
	default:
		return ErrMoved
	}
}

// readReport returns why the server refused, with what its hooks said, or "" if it didn't.
func readReport(body io.Reader, l *listing, ref string) (refusal string, err error) {
	var hooks bytes.Buffer
	if l.offered("side-band-64k") != "" {
		demuxer := sideband.NewDemuxer(sideband.Sideband64k, body)
		demuxer.Progress, body = &hooks, demuxer
	}
	report := packp.NewReportStatus()
	if err := report.Decode(body); err != nil {
		return "", fmt.Errorf("the Git server's answer to the push can't be read: %w", err)
	}
	if len(report.CommandStatuses) != 1 || report.CommandStatuses[0].ReferenceName.String() != ref {
		return "", errors.New("the Git server's answer to the push isn't about this branch")
	}
	if status := report.CommandStatuses[0].Status; status != "ok" {
		return string(bytes.TrimSpace(fmt.Appendf(nil, "%q\n%s", status, &hooks))), nil
	}
	return "", nil
}
