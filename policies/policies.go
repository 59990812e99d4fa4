// Package policies embeds the rules that Interlock ships, and the starter bundle.
package policies

import "embed"

// Builtin holds the shipped rules. Their tests stay out: they assume the default settings.
//
//go:embed builtin/*/rule.rego
var Builtin embed.FS

// Defaults holds the settings of the shipped rules.
//
//go:embed builtin/data.yaml
var Defaults []byte

// Starter holds the folder that `interlock init` writes.
//
//go:embed starter
var Starter embed.FS
