package config

import (
	"strings"
	"testing"
)

func TestAMistakenReceiverIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{format: slack, url_file: u}":                               "[0].name",
		"{name: a, url_file: u}":                                     "[0].format",
		"{name: a, format: slack}":                                   "exactly one",
		"{name: a, format: slack, url: u}":                           "is a secret",
		"{name: a, format: slack, url_file: u, events: []}":          "[0].events",
		"{name: a, format: slack, url_file: u, signing_key_file: k}": "no signature",
		"{name: a, format: webhook, url_file: u}":                    "[0].signing_key_file",
		"&a {name: a, format: slack, url_file: u}, *a":               "is taken",
	} {
		if _, _, err := load(t, "notifications: ["+text+"]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
