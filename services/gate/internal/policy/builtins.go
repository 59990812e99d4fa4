package policy

import (
	"slices"
	"strings"
	_ "time/tzdata" // so that rules about local hours decide alike on every host

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/interlock/interlock/internal/glob"
)

// allowedFamilies are the dotted built-ins that rules may call. None of them
// reaches the network, the clock or randomness, so a decision can be replayed.
var allowedFamilies = glob.Set{
	"array.*", "base64.*", "base64url.*", "bits.*", "crypto.md5", "crypto.sha*", "glob.*", "graph.*", "hex.*", "internal.*",
	"json.filter", "json.is_valid", "json.marshal*", "json.patch", "json.remove", "json.unmarshal", "net.cidr_*", "numbers.*",
	"object.*", "regex.*", "rego.metadata.*", "semver.*", "strings.*", "time.*", "units.*", "urlquery.*", "yaml.*",
}

func capabilities() *ast.Capabilities {
	all := ast.CapabilitiesForThisVersion()
	all.AllowNet = []string{} // nil would allow every host
	all.Builtins = slices.DeleteFunc(all.Builtins, func(b *ast.Builtin) bool {
		return b.Nondeterministic || strings.Contains(b.Name, ".") && !allowedFamilies.Match(b.Name)
	})
	return all
}
