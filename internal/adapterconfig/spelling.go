package adapterconfig

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock/interlock/internal/settings"
)

// pathCharacters leaves out escapes and queries, which would spell one path in many ways.
var pathCharacters = regexp.MustCompile(`^[\pL\pN_.@:=+~/-]+$`)

// cleanPath gives a Vault path its one spelling.
func cleanPath(at settings.Value, text *string) error {
	clean := strings.TrimPrefix(path.Clean("/"+*text), "/")
	if !pathCharacters.MatchString(clean) || slices.Contains(strings.Split(*text, "/"), "..") {
		return at.Errorf("must be a path in Vault: letters, digits and _.@:=+~- between slashes, with no .. part")
	}
	*text = clean
	return nil
}

// cleanAddress gives the URL of a server that is sent secrets its one spelling.
func cleanAddress(at settings.Value, text *string) error {
	const form = "must be https://HOST or https://HOST:PORT, and no more"
	address, err := url.Parse(*text)
	if err != nil || address.Hostname() == "" || address.User != nil || strings.Trim(address.Path, "/")+address.RawQuery+address.Fragment != "" {
		return at.Errorf(form)
	}
	usualPort := map[string]string{"https": "443", "http": "80"}[address.Scheme]
	port, err := strconv.ParseUint(cmp.Or(address.Port(), usualPort), 10, 16)
	if err != nil || usualPort == "" {
		return at.Errorf(form)
	}
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	ip, err := netip.ParseAddr(host)
	if err == nil {
		host = ip.Unmap().String()
	}
	if address.Scheme == "http" && host != "localhost" && !ip.IsLoopback() {
		return at.Errorf("must use https, unless it is on loopback")
	}
	*text = address.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, strconv.FormatUint(port, 10)), ":"+usualPort)
	return nil
}
