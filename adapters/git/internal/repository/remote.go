package repository

import (
	"bufio"
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

const (
	fetchTimeout  = 15 * time.Minute
	fetchSilence  = time.Minute
	maxFetchBytes = 8 << 30
	// maxPacks bounds how many packs a lookup searches. Past it, all but the
	// first are fetched again as one.
	maxPacks = 64
)

// Remote is a repository behind Git's smart HTTP protocol. Refs are listed on
// every call; only objects, which never change, are kept.
type Remote struct {
	url, username string
	client        *http.Client
	open          context.Context // ends at Close
	cancel        context.CancelFunc

	fetching chan struct{} // holds a value during a fetch, and guards first
	first    *mirror
	current  atomic.Pointer[mirror]
}

// mirror is the objects fetched so far. It holds all the history of its tips.
type mirror struct {
	store objects.Store
	tips  map[objects.ID]bool
}

// NewRemote doesn't contact the server. Nil roots mean the system's.
func NewRemote(url, username string, roots *x509.CertPool, cache *objects.Cache) *Remote {
	r := &Remote{url: strings.TrimSuffix(url, "/"), username: username, client: kit.HTTPClient(roots), fetching: make(chan struct{}, 1)}
	r.open, r.cancel = context.WithCancel(context.Background())
	r.current.Store(&mirror{store: objects.NewStore(cache)})
	return r
}

// Close implements [Repository].
func (r *Remote) Close() error {
	r.cancel()
	r.client.CloseIdleConnections()
	return nil
}

// Snapshot implements [Repository].
func (r *Remote) Snapshot(ctx context.Context, token string) (*Snapshot, error) {
	// A server may refuse to send a tip that has moved since it was listed.
	const attempts = 4
	for attempt := 1; ; attempt++ {
		c := r.converse(uploadPack, token)
		l, err := c.list(ctx)
		if err != nil {
			return nil, err
		}
		m, err := r.mirrorOf(ctx, c, l)
		if err == nil {
			store := m.store
			store.Shallow = l.shallow
			return &Snapshot{Store: store, refs: l, Default: l.capability("symref=HEAD:" + branchPrefix)}, nil
		}
		if attempt == attempts || ctx.Err() != nil {
			return nil, NothingChanged(fmt.Errorf("fetch: %w", err))
		}
	}
}

// mirrorOf returns a mirror with all that l names. A fetch outlives the call
// that began it, or a large repository might never arrive within a deadline.
func (r *Remote) mirrorOf(ctx context.Context, c *conversation, l *listing) (*mirror, error) {
	if m := r.current.Load(); len(m.lacks(l)) == 0 {
		return m, nil
	}
	stillRunning := func() error { return fmt.Errorf("still running, so try again shortly: %w", ctx.Err()) }
	select {
	case r.fetching <- struct{}{}:
	case <-ctx.Done():
		return nil, stillRunning()
	}
	var m *mirror
	done := make(chan error, 1)
	go func() {
		defer func() { <-r.fetching }()
		var err error
		m, err = r.extend(c, l)
		done <- err
	}()
	select {
	case err := <-done:
		return m, err
	case <-ctx.Done():
		return nil, stillRunning()
	}
}

func (m *mirror) lacks(l *listing) []objects.ID {
	var ids []objects.ID
	for _, id := range l.refs {
		if !m.tips[id] && !m.store.Has(id) {
			ids = append(ids, id)
		}
	}
	plumbing.HashesSort(ids)
	return slices.Compact(ids)
}

func (r *Remote) extend(c *conversation, l *listing) (*mirror, error) {
	from := r.current.Load()
	if len(from.lacks(l)) == 0 {
		return from, nil
	}
	if from.store.Packs() >= maxPacks {
		from = r.first
	}
	ctx, cancel := context.WithTimeout(r.open, fetchTimeout)
	defer cancel()
	store, err := c.fetch(ctx, l, from)
	if err != nil {
		return nil, err
	}
	next := &mirror{store: store}
	if len(next.lacks(l)) > 0 {
		return nil, errors.New("the Git server didn't send all that was asked for")
	}
	next.tips = map[objects.ID]bool{}
	for _, id := range l.refs {
		next.tips[id] = true
	}
	if r.first == nil {
		r.first = next
	}
	r.current.Store(next)
	return next, nil
}

func (c *conversation) fetch(ctx context.Context, l *listing, from *mirror) (objects.Store, error) {
	var request []byte
	capabilities := " " + l.offered("ofs-delta", "multi_ack_detailed", "side-band-64k", "no-progress")
	for _, id := range from.lacks(l) {
		request, capabilities = packet(request, "want %s%s\n", id, capabilities), ""
	}
	request = append(request, flushPacket...)
	for id := range from.tips {
		request = packet(request, "have %s\n", id)
	}
	// A dead connection must not hold up every later fetch for long.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(fetchSilence, cancel)
	defer silence.Stop()
	response, err := c.post(ctx, packet(request, "done\n"))
	if err != nil {
		return objects.Store{}, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	pack := &packReader{lines: pktline.NewScanner(bufio.NewReader(response.Body)), silence: silence}
	return from.store.WithPack(ctx, io.LimitReader(pack, maxFetchBytes))
}

// packReader picks the pack out of a reply that also holds acknowledgements,
// progress and errors. The pack's own checksum shows if it was cut short.
type packReader struct {
	lines   *pktline.Scanner
	silence *time.Timer
	pending []byte
}

func (p *packReader) Read(out []byte) (int, error) {
	const dataBand, errorBand = "\x01", "\x03"
	for len(p.pending) == 0 {
		if !p.lines.Scan() {
			if p.silence.Stop(); p.lines.Err() != nil {
				return 0, p.lines.Err()
			}
			return 0, io.EOF
		}
		p.silence.Reset(fetchSilence)
		if data, ok := bytes.CutPrefix(p.lines.Bytes(), []byte(dataBand)); ok {
			p.pending = data
		} else if text, ok := bytes.CutPrefix(p.lines.Bytes(), []byte(errorBand)); ok {
			return 0, fmt.Errorf("the Git server says: %s", text)
		}
	}
	n := copy(out, p.pending)
	p.pending = p.pending[n:]
	return n, nil
}
