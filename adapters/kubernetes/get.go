package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	"github.com/interlock/interlock/internal/redact"
)

const (
	leftOutMark = "[LEFT OUT: "
	// headroom is for what a result has besides its payload, and for redaction marks.
	headroom = 2 << 10
)

func (c *component) get(ctx context.Context, call kit.Call, args *kubernetesv1.Get) (result kit.Result, _ error) {
	v := c.visit(call)
	ref, err := v.locate(ctx, args)
	if err != nil {
		return result, err
	}
	object, err := v.api.Get(ctx, ref)
	if err != nil {
		return result, err
	}
	delete(object.Map("metadata"), "managedFields")
	dropEntries(object.Map("metadata"), "annotations", func(key string, _ any) bool { return key == lastApplied })
	if result.Redacted = hideSecret(ref.Kind, object); ref.Kind.Is("Pod") {
		if result.Redacted, err = v.hideLastWords(ctx, ref, object); err != nil {
			return result, err
		}
	}

	path := args.GetPath()
	value, found := object.Lookup(tree.Steps(path)...)
	if !found || path != "" && path[0] != '/' {
		return result, kit.Rejectedf("path: %s has nothing at %.200q; a path is like /spec/containers/0/image", ref, path)
	}
	if text, ok := value.(string); ok {
		return v.pageOfText(text, args)
	}
	if value, result.Truncated = abridge(value, path, v.MaxBytes-headroom); path != "" {
		value = map[string]any{"path": path, "value": value}
	}
	result.Value = value
	return result, nil
}

func (v visit) pageOfText(text string, args *kubernetesv1.Get) (kit.Result, error) {
	clean := v.Redactor.Text(text)
	start, err := offset(args.GetCursor(), len(clean))
	if err != nil {
		return kit.Result{}, err
	}
	page := clean[start:]
	for size := encodedSize(page); size > v.MaxBytes-headroom; size = encodedSize(page) {
		page = strings.ToValidUTF8(page[:len(page)*(v.MaxBytes-2*headroom)/size], "")
	}
	value, end := map[string]any{"path": args.GetPath(), "value": page}, start+len(page)
	if end < len(clean) {
		value["cursor"] = strconv.Itoa(end)
	}
	return kit.Result{Value: value, Truncated: end < len(clean), Redacted: clean != text || strings.Contains(text, redact.Mark)}, nil
}

func offset(cursor string, length int) (int, error) {
	at, err := strconv.Atoi(cmp.Or(cursor, "0"))
	if err != nil || at < 0 || at > length {
		return 0, kit.Invalidf("cursor: is not from the previous page, or what it led to is gone; start again without it")
	}
	return at, nil
}

func encodedSize(value any) int { return len(asJSON(value).GetText()) }

// abridge fits a value into some bytes. Small parts stay whole, and each part
// that is left out says how to read it.
func abridge(value any, path string, room int) (_ any, cut bool) {
	size := encodedSize(value)
	if size <= room {
		return value, false
	}
	parts := tree.Of(value)
	list, isList := value.([]any)
	if isList {
		parts = tree.Map{}
		for i, item := range list {
			parts[strconv.Itoa(i)] = item
		}
	}
	const leastPerPart = 200 // room for a mark
	if len(parts) == 0 || room/len(parts) < leastPerPart+len(path) {
		return leaveOut(parts, isList, path, size, room), true
	}
	sizes := map[string]int{}
	for key, part := range parts {
		sizes[key] = encodedSize(part)
	}
	for i, key := range slices.SortedFunc(maps.Keys(parts), func(a, b string) int { return cmp.Or(sizes[a]-sizes[b], strings.Compare(a, b)) }) {
		parts[key], _ = abridge(parts[key], tree.Below(path, key), room/(len(parts)-i)-len(key)-8)
		room -= encodedSize(parts[key]) + len(key) + 4
	}
	if !isList {
		return parts.Value(), true
	}
	for i := range list {
		list[i] = parts[strconv.Itoa(i)]
	}
	return list, true
}

func leaveOut(parts tree.Map, isList bool, path string, size, room int) string {
	if len(parts) == 0 {
		return fmt.Sprintf("%s%d bytes; ask for the path %s]", leftOutMark, size, path)
	}
	mark := fmt.Sprintf("%s%d entries; ask for the path %s, or one below it", leftOutMark, len(parts), path)
	if keys := strings.Join(slices.Sorted(maps.Keys(parts)), " "); !isList && room > 2*len(mark) {
		mark += fmt.Sprintf(": %.*s", room/2-len(mark), keys)
	}
	return mark + "]"
}
