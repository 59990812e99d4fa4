package http

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/interlock/interlock/adapters/kit"
	httpv1 "github.com/interlock/interlock/gen/interlock/tools/http/v1"
)

func methodOf(args *httpv1.Get) string {
	if args.GetHead() {
		return http.MethodHead
	}
	return http.MethodGet
}

func (a *api) get(ctx context.Context, call kit.Call, args *httpv1.Get) (kit.Result, error) {
	m, err := a.routes.read(call.Scope, methodOf(args), args.GetPath())
	if err != nil {
		return kit.Result{}, err
	}
	r, err := a.client.send(ctx, call, a.client.reads, outgoing{method: m.Method, target: m.target})
	if err == nil {
		err = a.failure(call, r)
	}
	if err != nil {
		return kit.Result{}, err
	}
	v, err := a.show(call, r).page(args.GetCursor(), call.MaxBytes)
	return kit.Result{Value: v, Truncated: v.Cursor != "", Redacted: v.redacted}, err
}

// spare is left in a page for the marks that redaction may add to text which it sees cut.
const spare = 256

func (v view) fits(limit int) bool {
	if len(v.Body)+len(v.Text) > limit {
		return false
	}
	encoded, err := kit.Encode(v)
	return err == nil && len(encoded) <= limit-spare
}

// page gives a long reply as pieces of text. Each is fetched afresh, so a cursor names the reply that it is for.
func (v view) page(cursor string, limit int) (view, error) {
	if cursor == "" && v.fits(limit) {
		return v, nil
	}
	whole := string(v.Body) + v.Text
	sum := sha256.Sum256([]byte(whole))
	version, start := fmt.Sprintf("%x-", sum[:8]), 0
	if cursor != "" {
		offset, same := strings.CutPrefix(cursor, version)
		var err error
		if start, err = strconv.Atoi(offset); !same || err != nil || start < 0 || start >= len(whole) || !utf8.RuneStart(whole[start]) {
			return v, kit.Rejectedf("cursor: the reply has changed since that page, or it is another path's; start again without it")
		}
	}
	v.Body = nil
	for length := limit; ; length = length * 7 / 8 {
		end := min(start+length, len(whole))
		for end < len(whole) && !utf8.RuneStart(whole[end]) {
			end++
		}
		if v.Text, v.Cursor = whole[start:end], ""; end < len(whole) {
			v.Cursor = version + strconv.Itoa(end)
		}
		if v.fits(limit) || length < spare {
			return v, nil
		}
	}
}
