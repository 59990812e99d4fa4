package adapterconfig

import "github.com/interlock/interlock/internal/glob"

// SandboxVariable holds the sandbox adapter's mode.
const SandboxVariable = "INTERLOCK_SANDBOX"

// PodmanVariables tell rootless Podman where its settings and images are. They hold no secret.
var PodmanVariables = glob.Set{"HOME", "XDG_*", "CONTAINERS_*", "DBUS_SESSION_BUS_ADDRESS"}
