package git

import (
	"context"
	"errors"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

type fileResult struct {
	Commit string `json:"commit"`
	Type   string `json:"type"`
	// Size is that of the redacted content, so it doesn't give a secret's length.
	Size   int  `json:"size"`
	Binary bool `json:"binary,omitzero"`
	// Target is where a symlink points, or a submodule's commit.
	Target string `json:"target,omitempty"`
	paging
	Content *string `json:"content,omitzero"`
}

const maxTargetBytes = 2048

func (c *component) readFile(ctx context.Context, call kit.Call, args *gitv1.ReadFile) (kit.Result, error) {
	r, err := c.beginRead(ctx, call, args)
	if err != nil {
		return kit.Result{}, err
	}
	entry, err := r.existing(args.GetPath())
	if err != nil {
		return kit.Result{}, err
	}
	if entry.Mode == objects.Folder {
		return kit.Result{}, kit.Rejectedf("path: %q is a folder; git_list_files lists it", args.GetPath())
	}
	content, err := r.content(entry)
	if err != nil {
		return kit.Result{}, explainTooLarge("path", args.GetPath(), err)
	}
	p := newPage(call)
	out := fileResult{Commit: r.from.commit, Type: typeName(entry.Mode), Size: len(content)}
	switch {
	case !entry.Mode.IsFile():
		out.Target, _ = p.showCut(content, maxTargetBytes)
		out.Size = 0
	case !isText(content):
		out.Binary = true
	default:
		text := p.redact(content)
		rest, err := resume(text, r.from.offset)
		if err != nil {
			return kit.Result{}, err
		}
		out.Size, out.Content = len(text), new(p.take(rest))
		if taken := len(*out.Content); taken < len(rest) {
			p.Cursor = r.from.at(0, r.from.offset+taken)
		}
	}
	out.paging = p.paging
	return p.result(out), nil
}

// content returns a file's bytes, a symlink's target or a submodule's commit.
func (v view) content(entry objects.Entry) (string, error) {
	switch {
	case !entry.Exists():
		return "", nil
	case entry.Mode == objects.Submodule:
		return entry.ID.String(), nil
	default:
		return v.Blob(entry.ID)
	}
}

func explainTooLarge(field, path string, err error) error {
	if errors.Is(err, objects.ErrTooLarge) {
		return kit.Rejectedf("%s: %q is %v", field, path, objects.ErrTooLarge)
	}
	return err
}

func typeName(mode objects.Mode) string {
	switch mode {
	case objects.Executable:
		return "executable"
	case objects.Symlink:
		return "symlink"
	case objects.Submodule:
		return "submodule"
	default:
		return "file"
	}
}

type listResult struct {
	Commit string `json:"commit"`
	paging
	Files []listedFile `json:"files"`
}

type listedFile struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

func (c *component) listFiles(ctx context.Context, call kit.Call, args *gitv1.ListFiles) (kit.Result, error) {
	r, err := c.beginRead(ctx, call, args)
	if err == nil {
		_, err = r.existing(args.GetPath())
	}
	if err != nil {
		return kit.Result{}, err
	}
	p := newPage(call)
	var files []listedFile
	skip := r.from.item
	err = r.Compare(ctx, objects.ID{}, r.commit.Tree, args.GetPath(), func(found objects.Change) error {
		if skip--; skip >= 0 {
			return nil
		}
		file := listedFile{p.show(found.Path), typeName(found.New.Mode)}
		if !p.fitsBytes(len(`{"path":,"type":}`) + jsonSize(file.Path) + jsonSize(file.Type)) {
			p.Cursor = r.from.at(r.from.item+len(files), 0)
			return objects.ErrStop
		}
		files = append(files, file)
		return nil
	})
	return p.result(listResult{r.from.commit, p.paging, files}), err
}

// maxChanges bounds memory: a few small trees can name billions of files.
const maxChanges = 1 << 20

// changes lists what differs between two trees, at or below path.
func (v view) changes(ctx context.Context, oldTree, newTree objects.ID, path string) ([]objects.Change, error) {
	var all []objects.Change
	err := v.Compare(ctx, oldTree, newTree, path, func(change objects.Change) error {
		if all = append(all, change); len(all) > maxChanges {
			return kit.Rejectedf("path: there are over %d files; name a folder", maxChanges)
		}
		return nil
	})
	return all, err
}
