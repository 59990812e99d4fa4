package config

import (
	"regexp"

	"github.com/interlock/interlock/internal/settings"
)

// The formats of notifications.
const (
	Webhook = "webhook"
	Slack   = "slack"
)

// Receiver is somewhere that notifications go. The package notify checks its events, its URL and its files.
type Receiver struct {
	// Name is the key of its place in the log.
	Name         string   `yaml:"name"`
	Format       string   `yaml:"format"`
	URL          string   `yaml:"url"`
	URLFile      string   `yaml:"url_file"`
	SigningKey   string   `yaml:"signing_key_file"`
	CAFile       string   `yaml:"ca_file"`
	Events       []string `yaml:"events"`
	QuoteReasons bool     `yaml:"quote_reasons"`
}

var receiverName = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,62}$`)

// checkReceivers also resolves their paths.
func checkReceivers(receivers []Receiver, source settings.Value) (errs []error) {
	named := map[string]bool{}
	for i := range receivers {
		r, at := &receivers[i], source.At("notifications", i)
		source.Resolve(&r.URLFile, &r.SigningKey, &r.CAFile)
		check := func(ok bool, key, message string) {
			if !ok {
				errs = append(errs, at.At(key).Errorf("%s", message))
			}
		}
		check(receiverName.MatchString(r.Name), "name", "must be 1 to 63 letters, digits, dots, dashes or underscores")
		check(!named[r.Name], "name", "is taken by an earlier receiver")
		named[r.Name] = true
		check((r.URL == "") != (r.URLFile == ""), "url_file", "give exactly one of url and url_file")
		check(len(r.Events) > 0 || at.At("events").Node() == nil, "events", "is empty; list the events, or leave the key out for the usual ones")
		switch r.Format {
		case Webhook:
			check(r.SigningKey != "", "signing_key_file", "is required, since every webhook is signed")
		case Slack:
			check(r.URL == "", "url", "Slack's URL is a secret; put it in a file, and name that with url_file")
			check(r.SigningKey == "", "signing_key_file", "Slack checks no signature; leave this out")
		default:
			check(false, "format", "must be webhook or slack")
		}
	}
	return errs
}
