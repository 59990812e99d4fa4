package bundlefile

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

const fetchTime = 30 * time.Second

// source is used by one goroutine at a time.
type source struct {
	config.Policy
	url      *url.URL
	client   *http.Client
	maxBytes int64

	// tag is the server's name for packed, which spares fetching that again.
	tag    string
	packed []byte
}

// Remote returns nil where the settings name no URL.
func Remote(c *config.Config) (*policy.Remote, error) {
	if c.Policy.URL == "" {
		return nil, nil
	}
	at, trust := c.Source.At("policy"), &tls.Config{MinVersion: tls.VersionTLS12}
	s := &source{Policy: c.Policy, maxBytes: c.Limits.BundleBytes}
	var err error
	if s.url, err = url.Parse(s.URL); err != nil || s.url.User != nil || s.url.RawQuery != "" || s.url.Host == "" ||
		s.url.Scheme != "https" && s.url.Scheme != "oci" && (s.url.Scheme != "http" || !onLoopback(s.url)) {
		return nil, at.At("url").Errorf("must be https://HOST/PATH or oci://HOST/REPOSITORY:TAG, with no credential or query in it")
	}
	if s.CAFile != "" {
		if trust.RootCAs, err = mtls.LoadRoots(s.CAFile); err != nil {
			return nil, at.At("ca_file").Errorf("%w", err)
		}
	}
	if _, err := s.key(); err != nil {
		return nil, at.At("public_key_file").Errorf("%w", err)
	}
	s.client = &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, IdleConnTimeout: time.Minute},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > 5 || next.URL.Scheme != "https" && via[0].URL.Scheme == "https" {
				return errors.New("it redirects too often, or away from HTTPS")
			}
			return nil
		},
	}
	return &policy.Remote{URL: s.URL, Interval: s.Interval, Fetch: s.fetch}, nil
}

func onLoopback(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return address.IsLoopback() || u.Hostname() == "localhost"
}

// key is read at each poll, so that it can be replaced without a restart.
func (s *source) key() (*Key, error) {
	if s.Unsigned {
		return nil, nil
	}
	return ReadPublicKey(s.PublicKey)
}

func (s *source) fetch(ctx context.Context) (*adminv1.PolicyFiles, time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	download := s.fromServer
	if s.url.Scheme == "oci" {
		download = s.fromRegistry
	}
	key, err := s.key()
	var credential []byte
	if err == nil && s.CredentialFile != "" {
		credential, err = os.ReadFile(s.CredentialFile)
	}
	if err == nil {
		err = download(ctx, strings.Trim(string(credential), "\ufeff \t\r\n"))
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	return Unpack(s.packed, key, s.maxBytes)
}

func (s *source) fromServer(ctx context.Context, credential string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity") // or a server that calls the file's gzip an encoding would have it taken off
	if user, password, basic := strings.Cut(credential, ":"); basic {
		request.SetBasicAuth(user, password)
	} else if credential != "" {
		request.Header.Set("Authorization", "Bearer "+credential)
	}
	if s.tag != "" {
		request.Header.Set("If-None-Match", s.tag)
	}
	response, err := s.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the URL, which after a redirect may be a signed one
	}
	defer response.Body.Close() //nolint:errcheck // only read
	switch {
	case response.StatusCode == http.StatusNotModified && s.tag != "":
		return nil
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %d", response.StatusCode)
	}
	packed, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, s.maxBytes))
	if err == nil {
		s.packed, s.tag = packed, response.Header.Get("ETag")
	}
	return err
}

func (s *source) fromRegistry(ctx context.Context, credential string) error {
	repository, err := remote.NewRepository(s.url.Host + s.url.Path)
	if err != nil {
		return err
	}
	signIn := auth.Credential{AccessToken: credential}
	if user, password, basic := strings.Cut(credential, ":"); basic {
		signIn = auth.Credential{Username: user, Password: password}
	}
	repository.Client = &auth.Client{Client: s.client, Cache: auth.NewCache(), Credential: auth.StaticCredential(s.url.Host, signIn)}
	repository.PlainHTTP = onLoopback(s.url) && s.CAFile == ""
	described, body, err := repository.FetchReference(ctx, repository.Reference.ReferenceOrDefault())
	if err != nil {
		return err
	}
	defer body.Close() //nolint:errcheck // only read
	var image ocispec.Manifest
	if described.Digest.String() == s.tag {
		return nil
	} else if err := json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&image); err != nil {
		return err
	}
	if len(image.Layers) != 1 || image.Layers[0].Size > s.maxBytes {
		return fmt.Errorf("the image must have the bundle as its one layer, of at most %d bytes", s.maxBytes)
	}
	packed, err := content.FetchAll(ctx, repository, image.Layers[0])
	if err == nil {
		s.packed, s.tag = packed, described.Digest.String()
	}
	return err
}
