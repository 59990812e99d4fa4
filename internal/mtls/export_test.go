package mtls

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"time"
)

// IssueForAnyUse issues a certificate that serves a client as well as a server.
func (a Authority) IssueForAnyUse(identities []string) (Files, error) {
	ca, err := tls.LoadX509KeyPair(a.files("ca").Cert, a.files("ca").Key)
	if err != nil {
		return Files{}, err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	for _, identity := range identities {
		uri, err := url.Parse(identity)
		if err != nil {
			return Files{}, err
		}
		template.URIs = append(template.URIs, uri)
	}
	return a.files("any"), a.write("any", &ca, template)
}
