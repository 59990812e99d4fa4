package http

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/interlock/interlock/adapters/http/internal/address"
	"github.com/interlock/interlock/internal/settings"
)

// options are a component's settings; docs/http.md describes them.
type options struct {
	Routes           []declaration     `yaml:"routes"`
	AllowAddresses   []string          `yaml:"allow_addresses"`
	CredentialHeader string            `yaml:"credential_header"`
	CredentialScheme string            `yaml:"credential_scheme"`
	Headers          map[string]string `yaml:"headers"`
	SecretFields     secretFields      `yaml:"secret_fields"`
	Check            string            `yaml:"check"`
	RequestTime      time.Duration     `yaml:"request_time"`

	allowed []netip.Prefix
}

// ownHeaders are the adapter's to set, or hold a credential that it wouldn't know to redact.
var ownHeaders = []string{"Authorization", "Proxy-Authorization", "Cookie", "Host", "Connection", "Content-Length", "Transfer-Encoding", "Accept-Encoding", "User-Agent"}

func loadOptions(source settings.Value) (options, error) {
	o := options{CredentialHeader: "Authorization", RequestTime: 20 * time.Second}
	if err := source.Decode(&o); err != nil {
		return o, err
	}
	if o.CredentialHeader = http.CanonicalHeaderKey(o.CredentialHeader); o.CredentialHeader == "Authorization" && o.CredentialScheme == "" {
		o.CredentialScheme = "Bearer"
	}
	switch {
	case !httpguts.ValidHeaderFieldName(o.CredentialHeader):
		return o, source.At("credential_header").Errorf("must be a header's name, such as X-Api-Key")
	case o.CredentialScheme != "" && !httpguts.ValidHeaderFieldName(o.CredentialScheme):
		return o, source.At("credential_scheme").Errorf("must be one word, such as Bearer or Basic")
	case o.RequestTime <= 0:
		return o, source.At("request_time").Errorf("must be more than 0s")
	case slices.Contains(o.SecretFields, ""):
		return o, source.At("secret_fields").Errorf("has an empty name")
	}
	for name, value := range o.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return o, source.At("headers", name).Errorf("must be a header's name, with a value of one line")
		}
		if strings.EqualFold(name, o.CredentialHeader) || slices.Contains(ownHeaders, http.CanonicalHeaderKey(name)) {
			return o, source.At("headers", name).Errorf("is the adapter's to set; a credential goes under credentials")
		}
	}
	for i, text := range o.AllowAddresses {
		allowed, err := address.ParseRange(text)
		if err != nil {
			return o, source.At("allow_addresses", i).Errorf("must be an IP address or a range, such as 10.1.0.0/16")
		}
		o.allowed = append(o.allowed, allowed)
	}
	return o, nil
}
