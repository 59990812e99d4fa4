package adapterconfig

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/interlock/interlock/internal/settings"
)

// Entra is an application that gets tokens by the client-credentials grant.
type Entra struct {
	Tenant       string `yaml:"tenant"`
	ClientID     string `yaml:"client_id"`
	ClientSecret Secret `yaml:"client_secret"`
	Scope        string `yaml:"scope"`
	Authority    string `yaml:"authority,omitempty"`
	CAFile       string `yaml:"ca_file,omitempty"`
}

// TokenURL is where tokens are asked for.
func (e *Entra) TokenURL() string { return e.Authority + "/" + e.Tenant + "/oauth2/v2.0/token" }

// reference leaves the scope out: the application is one identity, whatever it asks for.
func (e *Entra) reference() string {
	return "entra:" + e.Authority + "/" + strings.ToLower(e.Tenant+"/"+e.ClientID)
}

var entraName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9.-]*$`)

func (e *Entra) prepare(at settings.Value, vault *Vault) error {
	switch {
	case !entraName.MatchString(e.Tenant):
		return at.At("tenant").Errorf("must be the directory's id or domain")
	case !entraName.MatchString(e.ClientID):
		return at.At("client_id").Errorf("must be the application's id")
	case e.Scope == "":
		return at.At("scope").Errorf("is needed, such as api://orders/.default")
	}
	at.Resolve(&e.CAFile)
	e.Authority = cmp.Or(e.Authority, "https://login.microsoftonline.com")
	if err := cleanAddress(at.At("authority"), &e.Authority); err != nil {
		return err
	}
	return e.ClientSecret.prepare(at.At("client_secret"), vault)
}
