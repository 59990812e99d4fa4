// Package config is the format of interlock.yaml, the settings of one gate replica.
package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net"
	"os"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// FileName is the file's name in an install's folder.
const FileName = "interlock.yaml"

// DatabaseVariable selects PostgreSQL.
const DatabaseVariable = "INTERLOCK_DATABASE_URL"

// Config is documented, key by key, in docs/settings.md.
type Config struct {
	Listen     string `yaml:"listen"`
	GRPCListen string `yaml:"grpc_listen"`
	// PublicURL is where people and clients reach the HTTP port. With none, it is that port's own address.
	PublicURL string `yaml:"public_url"`
	// TraceURL has {trace_id} in it.
	TraceURL    string       `yaml:"trace_url"`
	TLS         TLS          `yaml:"tls"`
	AdapterTLS  mtls.Files   `yaml:"adapter_tls"`
	Policy      Policy       `yaml:"policy"`
	Store       Store        `yaml:"store"`
	Audit       Audit        `yaml:"audit"`
	Approvals   Approvals    `yaml:"approvals"`
	SignIn      SignIn       `yaml:"sign_in"`
	Limits      Limits       `yaml:"limits"`
	FirstTokens []FirstToken `yaml:"first_tokens"`

	Notifications []Receiver `yaml:"notifications"`

	// Source is the whole file, for errors that name a line.
	Source settings.Value `yaml:"-"`
}

// TLS secures both ports.
type TLS struct {
	Cert         string `yaml:"cert_file"`
	Key          string `yaml:"key_file"`
	EndedByProxy bool   `yaml:"ended_by_proxy"`
}

// Policy says where the bundle comes from.
type Policy struct {
	Folder string `yaml:"folder"`
	// URL, if set, is polled in place of the folder.
	URL            string        `yaml:"url"`
	PublicKey      string        `yaml:"public_key_file"`
	Unsigned       bool          `yaml:"allow_unsigned"`
	Interval       time.Duration `yaml:"interval"`
	CredentialFile string        `yaml:"credential_file"`
	CAFile         string        `yaml:"ca_file"`
}

// Store says where state is kept, and what happens while it can't be reached.
type Store struct {
	// URL comes from [DatabaseVariable] or else URLFile, since it holds a password.
	URL         string        `yaml:"-"`
	URLFile     string        `yaml:"url_file"`
	Path        string        `yaml:"path"`
	Grace       time.Duration `yaml:"grace"`
	BufferBytes int           `yaml:"buffer_bytes"`
}

// Audit names the key that signs checkpoints and evidence packs.
type Audit struct {
	SigningKey string `yaml:"signing_key_file"`
}

// Approvals say how long an approval holds once it is given, and how long a request waits for one.
type Approvals struct {
	Life        time.Duration `yaml:"life"`
	RequestLife time.Duration `yaml:"request_life"`
}

// Limits bound each call.
type Limits struct {
	ArgumentBytes int           `yaml:"argument_bytes"`
	ArgumentDepth int           `yaml:"argument_depth"`
	BundleBytes   int64         `yaml:"bundle_bytes"`
	CallsInFlight int           `yaml:"calls_in_flight"`
	BytesInFlight int64         `yaml:"bytes_in_flight"`
	PolicyTime    time.Duration `yaml:"policy_time"`
	AdapterTime   time.Duration `yaml:"adapter_time"`
	VerifyTime    time.Duration `yaml:"verify_time"`
	AnswerTime    time.Duration `yaml:"answer_time"`
}

// FirstToken lets someone into a store that has no principals yet.
type FirstToken struct {
	Principal string `yaml:"principal"`
	SHA256    string `yaml:"sha256"`
}

// Hash returns the token's hash, which Load has checked.
func (t FirstToken) Hash() (hash [sha256.Size]byte) {
	decoded, _ := hex.DecodeString(t.SHA256)
	copy(hash[:], decoded)
	return hash
}

// Default returns the settings of an empty file.
func Default() *Config {
	return &Config{
		Listen:     "127.0.0.1:7400",
		GRPCListen: "127.0.0.1:7401",
		AdapterTLS: mtls.Files{CA: "ca/ca.crt", Cert: "ca/gate.crt", Key: "ca/gate.key"},
		Policy:     Policy{Folder: "policy", Interval: 15 * time.Second},
		Store:      Store{Path: "interlock.db", Grace: 5 * time.Minute, BufferBytes: 32 << 20},
		Audit:      Audit{SigningKey: "ca/audit.key"},
		Approvals:  Approvals{Life: 5 * time.Minute, RequestLife: time.Hour},
		SignIn:     SignIn{Life: 12 * time.Hour, Provider: Provider{NameClaim: "email", GroupsClaim: "groups"}},
		Limits: Limits{
			ArgumentBytes: 1 << 20,
			ArgumentDepth: 64,
			BundleBytes:   policy.DefaultMaxBytes,
			CallsInFlight: 1024,
			BytesInFlight: 16 << 20,
			PolicyTime:    250 * time.Millisecond,
			AdapterTime:   30 * time.Second,
			VerifyTime:    2 * time.Minute,
			AnswerTime:    30 * time.Second,
		},
	}
}

// PolicyFolder returns the bundle's source.
func (c *Config) PolicyFolder() policy.Folder {
	return policy.Folder{Path: c.Policy.Folder, MaxBytes: c.Limits.BundleBytes}
}

// MostArgumentBytes keeps a call, with its preview, within a message to an adapter.
const MostArgumentBytes = 8 << 20

var origin = regexp.MustCompile(`^https?://[\w.:\[\]-]+$`)

// Load reads and checks the file. Paths in it count from its own folder.
func Load(path string) (*Config, error) {
	c := Default()
	source, err := settings.Load(path, c)
	if err != nil {
		return nil, err
	}
	c.Source, c.Store.URL = source, os.Getenv(DatabaseVariable)
	source.Resolve(&c.TLS.Cert, &c.TLS.Key, &c.AdapterTLS.CA, &c.AdapterTLS.Cert, &c.AdapterTLS.Key, &c.Policy.Folder, &c.Policy.PublicKey, &c.Policy.CredentialFile, &c.Policy.CAFile,
		&c.Store.Path, &c.Store.URLFile, &c.Audit.SigningKey)

	errs := append(checkPositive(reflect.ValueOf(*c), source), c.loadSignIn()...)
	check := func(ok bool, at settings.Value, format string, args ...any) {
		if !ok {
			errs = append(errs, at.Errorf(format, args...))
		}
	}
	for key, address := range map[string]string{"listen": c.Listen, "grpc_listen": c.GRPCListen} {
		_, _, err := net.SplitHostPort(address)
		check(err == nil, source.At(key), "must be host:port")
	}
	c.PublicURL = strings.TrimSuffix(c.PublicURL, "/")
	check(c.PublicURL == "" || origin.MatchString(c.PublicURL), source.At("public_url"), "must be https://HOST or https://HOST:PORT, with no path")
	check(c.TraceURL == "" || strings.HasPrefix(c.TraceURL, "http") && strings.Contains(c.TraceURL, "{trace_id}"), source.At("trace_url"), "must be a URL with {trace_id} in it")
	check((c.TLS.Cert == "") == (c.TLS.Key == ""), source.At("tls"), "cert_file and key_file go together")
	check(c.Policy.Folder != "", source.At("policy", "folder"), "must name a folder")
	if p := c.Policy; p.URL == "" {
		check(p.PublicKey+p.CredentialFile+p.CAFile == "" && !p.Unsigned, source.At("policy"), "has keys that go only with url; a folder is not signed")
	} else {
		check((p.PublicKey == "") == p.Unsigned, source.At("policy", "url"), "needs either public_key_file or, to trust whoever serves it, allow_unsigned: true")
	}
	if c.Store.URL == "" && c.Store.URLFile != "" {
		text, err := os.ReadFile(c.Store.URLFile)
		c.Store.URL = strings.Trim(string(text), "\ufeff \t\r\n")
		check(c.Store.URL != "", source.At("store", "url_file"), "%v", cmp.Or(err, errors.New("the file is empty")))
	}
	check(c.Store.Path != "", source.At("store", "path"), "must name a file")
	check(c.Limits.ArgumentBytes <= MostArgumentBytes, source.At("limits", "argument_bytes"), "can be at most %d", MostArgumentBytes)
	for i, token := range c.FirstTokens {
		at := source.At("first_tokens", i)
		err := identity.CheckName(token.Principal, "agent", "user")
		check(err == nil, at.At("principal"), "%v", err)
		hash, err := hex.DecodeString(token.SHA256)
		check(err == nil && len(hash) == sha256.Size, at.At("sha256"), "must be the token's SHA-256, in 64 hex digits")
	}
	errs = append(errs, checkReceivers(c.Notifications, source)...)
	return c, errors.Join(errs...)
}

// checkPositive relies on every number in the file being a size, a count or a duration.
func checkPositive(section reflect.Value, at settings.Value) (errs []error) {
	for field, value := range section.Fields() {
		switch key := field.Tag.Get("yaml"); {
		case key == "-":
		case value.Kind() == reflect.Struct:
			errs = append(errs, checkPositive(value, at.At(key))...)
		case value.CanInt() && value.Int() <= 0:
			errs = append(errs, at.At(key).Errorf("must be more than zero"))
		}
	}
	return errs
}
