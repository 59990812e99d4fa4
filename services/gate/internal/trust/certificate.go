package trust

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

type authority struct {
	config.ClientCA
	roots []*x509.Certificate
}

func (a *Agents) addCA(settings config.ClientCA) error {
	text, err := os.ReadFile(settings.CAFile)
	if err != nil {
		return err
	}
	if a.ClientCAs == nil {
		a.ClientCAs = x509.NewCertPool()
	}
	ca := authority{ClientCA: settings}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return fmt.Errorf("%s: %w", settings.CAFile, err)
		}
		a.ClientCAs.AddCert(root)
		ca.roots = append(ca.roots, root)
	}
	if ca.roots == nil {
		return fmt.Errorf("%s holds no certificate", settings.CAFile)
	}
	a.cas = append(a.cas, ca)
	return nil
}

// ByCertificate takes the chains that a handshake verified against [Agents.ClientCAs].
func (a *Agents) ByCertificate(chains [][]*x509.Certificate) (agent identity.Agent, err error) {
	err = errors.New("it has expired")
	expired := func(c *x509.Certificate) bool { return time.Now().After(c.NotAfter) } // a connection can outlive it
	for _, ca := range a.cas {
		for _, chain := range chains {
			if !slices.ContainsFunc(ca.roots, chain[len(chain)-1].Equal) || slices.ContainsFunc(chain, expired) {
				continue
			}
			subject := chain[0].Subject.CommonName
			if uris := chain[0].URIs; len(uris) > 1 {
				return agent, errors.New("it has more than one URI name")
			} else if len(uris) == 1 {
				subject = uris[0].String()
			}
			if agent, err = name("ca:"+ca.Name, ca.Agents, subject); err == nil {
				return agent, nil
			}
		}
	}
	return agent, err
}
