package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// SignIn says whose word the gate takes for who is calling.
type SignIn struct {
	// Life is that of a person's sign-in.
	Life      time.Duration `yaml:"life"`
	Provider  Provider      `yaml:"provider"`
	Issuers   []Issuer      `yaml:"issuers"`
	ClientCAs []ClientCA    `yaml:"client_cas"`
}

// Provider is the OIDC provider for people. With no Issuer there is none.
type Provider struct {
	Issuer      string   `yaml:"issuer"`
	ClientID    string   `yaml:"client_id"`
	SecretFile  string   `yaml:"client_secret_file"`
	CAFile      string   `yaml:"ca_file"`
	Scopes      []string `yaml:"scopes"`
	NameClaim   string   `yaml:"name_claim"`
	GroupsClaim string   `yaml:"groups_claim"`
}

// Issuer signs JWTs for agents.
type Issuer struct {
	Name           string      `yaml:"name"`
	Issuer         string      `yaml:"issuer"`
	Audiences      []string    `yaml:"audiences"`
	JWKSURL        string      `yaml:"jwks_url"`
	CAFile         string      `yaml:"ca_file"`
	CredentialFile string      `yaml:"credential_file"`
	SubjectClaim   string      `yaml:"subject_claim"`
	Advertise      bool        `yaml:"advertise"`
	Agents         []AgentRule `yaml:"agents"`
}

// ClientCA signs certificates for agents.
type ClientCA struct {
	Name   string      `yaml:"name"`
	CAFile string      `yaml:"ca_file"`
	Agents []AgentRule `yaml:"agents"`
}

// AgentRule names a subject. What a final * in Subject matches takes the place of a final * in Principal.
type AgentRule struct {
	Subject   string   `yaml:"subject"`
	Principal string   `yaml:"principal"`
	Groups    []string `yaml:"groups"`
}

const longestSignIn = 7 * 24 * time.Hour

// CheckSecureURL accepts a URL from which keys can be taken, or to which a secret can be sent.
func CheckSecureURL(address string) error {
	if u, err := url.Parse(address); err == nil && u.Host != "" && u.User == nil {
		ip, _ := netip.ParseAddr(u.Hostname())
		if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
			return nil
		}
	}
	return fmt.Errorf("%.200q must be an https URL, or an http one on loopback", address)
}

type mistakes []error

func (m *mistakes) add(at settings.Value, err error) {
	if err != nil {
		*m = append(*m, at.Errorf("%w", err))
	}
}

func (m *mistakes) unless(ok bool, at settings.Value, message string) {
	if !ok {
		m.add(at, errors.New(message))
	}
}

// loadSignIn resolves the section's paths, and returns its mistakes.
func (c *Config) loadSignIn() (m mistakes) {
	at, p := c.Source.At("sign_in"), &c.SignIn.Provider
	m.unless(c.SignIn.Life <= longestSignIn, at.At("life"), "can be at most 168h")
	c.Source.Resolve(&p.SecretFile, &p.CAFile)
	if p.Issuer+p.ClientID+p.SecretFile+p.CAFile != "" {
		m.add(at.At("provider", "issuer"), CheckSecureURL(p.Issuer))
		m.unless(p.ClientID != "" && p.NameClaim != "", at.At("provider"), "needs a client_id and a name_claim")
	}
	seen := map[string]bool{}
	once := func(at settings.Value, key string) {
		m.unless(!seen[key], at, "is in the list twice")
		seen[key] = true
	}
	for i := range c.SignIn.Issuers {
		at, issuer := at.At("issuers", i), &c.SignIn.Issuers[i]
		c.Source.Resolve(&issuer.CAFile, &issuer.CredentialFile)
		m.add(at.At("name"), identity.CheckName("issuer:"+issuer.Name, "issuer"))
		once(at.At("name"), "issuer:"+issuer.Name)
		once(at.At("issuer"), "iss:"+issuer.Issuer)
		if issuer.JWKSURL == "" || issuer.Issuer == "" || issuer.Advertise {
			m.add(at.At("issuer"), CheckSecureURL(issuer.Issuer))
		}
		if issuer.JWKSURL != "" {
			m.add(at.At("jwks_url"), CheckSecureURL(issuer.JWKSURL))
		}
		m.unless(len(issuer.Audiences) > 0 && !slices.Contains(issuer.Audiences, ""), at.At("audiences"), "must name an audience, or a token meant for any other service would do")
		m.unless(issuer.Issuer != p.Issuer || !slices.Contains(issuer.Audiences, p.ClientID), at.At("audiences"), "can't hold the client_id with which people sign in")
		m.agents(at.At("agents"), issuer.Agents)
	}
	for i := range c.SignIn.ClientCAs {
		at, ca := at.At("client_cas", i), &c.SignIn.ClientCAs[i]
		c.Source.Resolve(&ca.CAFile)
		m.add(at.At("name"), identity.CheckName("ca:"+ca.Name, "ca"))
		once(at.At("name"), "ca:"+ca.Name)
		m.unless(ca.CAFile != "", at.At("ca_file"), "must name a file")
		m.unless(c.TLS.Cert != "", at, "needs tls.cert_file: the gate sees a client's certificate only if it ends TLS itself")
		m.agents(at.At("agents"), ca.Agents)
	}
	return m
}

func (m *mistakes) agents(at settings.Value, rules []AgentRule) {
	m.unless(len(rules) > 0, at, "must say which subjects become which agents")
	for i, rule := range rules {
		subject, anySubject := strings.CutSuffix(rule.Subject, "*")
		m.unless(rule.Subject != "" && !strings.Contains(subject, "*"), at.At(i, "subject"), "must be a subject, or its start and one final *")
		name, anyName := strings.CutSuffix(rule.Principal, "*")
		m.unless(anySubject || !anyName, at.At(i, "principal"), "can end in * only if the subject does")
		if anyName {
			name += "x"
		}
		m.add(at.At(i, "principal"), identity.CheckName(name, "agent"))
		for _, group := range rule.Groups {
			m.add(at.At(i, "groups"), identity.CheckName("group:"+group, "group"))
		}
	}
}
