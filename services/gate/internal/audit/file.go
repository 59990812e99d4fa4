package audit

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// File is an export or an archive as a [Part].
func File(path string) Part {
	return func(ctx context.Context, kind string, pastSeq int64) iter.Seq2[*Record, error] {
		return func(yield func(*Record, error) bool) {
			for record, err := range readMessages[Record](path) {
				if err = errors.Join(err, ctx.Err()); err != nil {
					yield(nil, err)
					return
				}
				if (kind == "" || record.GetKind() == kind && record.GetSeq() > pastSeq) && !yield(record, nil) {
					return
				}
			}
		}
	}
}

// ReadCheckpoints reads a file of checkpoints or evidence packs, and checks each with the key.
func ReadCheckpoints(path string, key PublicKey) (all []*adminv1.Checkpoint, _ error) {
	for checkpoint, err := range readMessages[adminv1.Checkpoint](path) {
		if err != nil {
			return nil, err
		}
		if err := key.Check(checkpoint); err != nil {
			return nil, fmt.Errorf("%s, entry %d: %w", path, len(all)+1, err)
		}
		all = append(all, checkpoint)
	}
	return all, nil
}

// readMessages reads JSON objects, however they are spaced. A file with none is an error.
func readMessages[T any, M interface {
	*T
	proto.Message
}](path string) iter.Seq2[M, error] {
	return func(yield func(M, error) bool) {
		file, err := os.Open(path) //nolint:gosec // the auditor names the file
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close() //nolint:errcheck // only read
		decoder := jsontext.NewDecoder(bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop))))
		for entry := 1; ; entry++ {
			message := M(new(T))
			value, err := decoder.ReadValue()
			switch {
			case errors.Is(err, io.EOF) && entry > 1:
				return
			case errors.Is(err, io.EOF):
				err = errors.New("the file is empty")
			case err == nil:
				err = protojson.Unmarshal(value, message)
			}
			if err != nil {
				yield(nil, fmt.Errorf("%s, entry %d: %w", path, entry, err))
				return
			}
			if !yield(message, nil) {
				return
			}
		}
	}
}
