// Package bundlefile is a policy as one signed file, in OPA's bundle format, and how a gate fetches one.
package bundlefile

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/bundle"
	"github.com/open-policy-agent/opa/v1/util"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

const (
	manifestFile, signaturesFile = ".manifest", ".signatures.json"
	// keyID is the one that opa looks for unless it is told another.
	keyID = "default"
)

// manifest pins the files' exact bytes by their revision. OPA's own signature
// covers data.yaml only as OPA's parser reads it.
type manifest struct {
	Revision string `json:"revision"`
	Metadata struct {
		Built time.Time `json:"built"`
	} `json:"metadata"`
}

// Pack signs with the key, unless that is nil.
func Pack(files *adminv1.PolicyFiles, built time.Time, key *Key) ([]byte, error) {
	m := manifest{Revision: files.GetRevision()}
	m.Metadata.Built = built.UTC()
	contents := maps.Clone(files.GetFiles())
	var err error
	if contents[manifestFile], err = json.Marshal(m); err == nil && key != nil {
		contents[signaturesFile], err = sign(contents, key)
	}
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(contents[name])), ModTime: built})
		_, writeErr := archive.Write(contents[name])
		err = errors.Join(err, headerErr, writeErr)
	}
	err = errors.Join(err, archive.Close(), zipped.Close())
	return out.Bytes(), err
}

func sign(contents map[string][]byte, key *Key) ([]byte, error) {
	hasher, err := bundle.NewSignatureHasher(bundle.SHA256)
	if err != nil {
		return nil, err
	}
	var listed []bundle.FileInfo
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		var value any = contents[name]
		if bundle.IsStructuredDoc(name) {
			if value = nil; util.Unmarshal(contents[name], &value) != nil {
				return nil, fmt.Errorf("OPA can't read %s", name)
			}
		}
		hash, err := hasher.HashFile(value)
		if err != nil {
			return nil, err
		}
		listed = append(listed, bundle.NewFile(name, fmt.Sprintf("%x", hash), bundle.SHA256.String()))
	}
	token, err := bundle.GenerateSignedToken(listed, bundle.NewSigningConfig(key.pem, key.algorithm, ""), keyID)
	if err != nil {
		return nil, err
	}
	return json.Marshal(bundle.SignaturesConfig{Signatures: []string{token}})
}

// Unpack verifies with the key, unless that is nil. It parses no rule.
func Unpack(packed []byte, key *Key, maxBytes int64) (_ *adminv1.PolicyFiles, built time.Time, _ error) {
	contents, err := extract(packed, maxBytes)
	if err == nil && key != nil {
		err = verify(contents, key)
	}
	if err != nil {
		return nil, built, err
	}
	var m manifest
	if json.Unmarshal(contents[manifestFile], &m) != nil || m.Metadata.Built.IsZero() {
		return nil, built, errors.New("the bundle doesn't say when it was built; make it with `interlock policy build`")
	}
	delete(contents, manifestFile)
	delete(contents, signaturesFile)
	files := policy.NewFiles(contents)
	if files.GetRevision() != m.Revision {
		return nil, built, errors.New("the bundle was altered: its files don't match the revision in its manifest")
	}
	return files, m.Metadata.Built, nil
}

// verify needs to check only the manifest, whose revision covers the rest.
func verify(contents map[string][]byte, key *Key) error {
	var signatures bundle.SignaturesConfig
	if json.Unmarshal(contents[signaturesFile], &signatures) != nil {
		return errors.New("the bundle is not signed")
	}
	signed, err := bundle.VerifyBundleSignature(signatures, bundle.NewVerificationConfig(map[string]*bundle.KeyConfig{keyID: {Key: key.pem, Algorithm: key.algorithm}}, keyID, "", nil))
	if err == nil {
		err = bundle.VerifyBundleFile(manifestFile, *bytes.NewBuffer(contents[manifestFile]), signed)
	}
	if err != nil {
		return fmt.Errorf("the bundle's signature doesn't hold with the public key: %w", err)
	}
	return nil
}

func extract(packed []byte, maxBytes int64) (map[string][]byte, error) {
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("it is not a bundle: %w", err)
	}
	const headroom = 4 << 20 // for headers and signatures
	bounded := &io.LimitedReader{R: zipped, N: maxBytes + headroom}
	contents := map[string][]byte{}
	for archive := tar.NewReader(bounded); ; {
		header, err := archive.Next()
		var content []byte
		if err == nil && header.Size <= bounded.N { // a sparse file can be larger than the stream
			content, err = io.ReadAll(archive)
		} else if err == nil {
			bounded.N = 0
		}
		switch {
		case bounded.N <= 0:
			return nil, fmt.Errorf("the bundle is over the limit of %d bytes", maxBytes)
		case errors.Is(err, io.EOF):
			return contents, nil
		case err != nil:
			return nil, fmt.Errorf("it is not a whole bundle: %w", err)
		case header.Typeflag == tar.TypeDir:
			continue
		}
		name := strings.TrimPrefix(strings.TrimPrefix(header.Name, "./"), "/")
		if _, twice := contents[name]; twice || header.Typeflag != tar.TypeReg || !fs.ValidPath(name) || len(header.PAXRecords["GNU.sparse.major"]) > 0 {
			return nil, fmt.Errorf("the bundle has %.80q twice, or not as a plain file", header.Name)
		}
		contents[name] = content
	}
}
