package bench

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

//go:embed testdata/rules.rego
var interlockRules string

var readTools = []string{"git_read_file", "git_list_files", "git_log", "git_diff", "git_grep"}

const (
	agents, zones, branches = 32, 4, 10

	suspendedAgent = agents - 1
)

type (
	set    = map[string]bool
	object = map[string]any
)

// estate is who may do what. Its JSON is the sidecar's data.
type estate struct {
	Roles      map[string]role      `json:"roles"`
	Components map[string]component `json:"components"`
	Tools      object               `json:"tools"`
	Zones      map[string]set       `json:"zones"`
	Suspended  set                  `json:"suspended"`
	rolesOf    [agents][]string
	scale      int
}

type role struct {
	Tools      set `json:"tools"`
	Zones      set `json:"zones"`
	Namespaces set `json:"namespaces"`
}

type component struct {
	Zone       string `json:"zone"`
	Production bool   `json:"production"`
	Tier       int    `json:"tier"`
	Frozen     bool   `json:"frozen"`
	MaxFiles   int    `json:"max_files"`
}

func agentName(i int) string     { return fmt.Sprint("agent:worker-", i) }
func agentToken(i int) string    { return fmt.Sprintf("ilk_%043d", i) }
func componentName(i int) string { return fmt.Sprint("repo-", i) }

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func listed(s set) []string { return slices.Sorted(maps.Keys(s)) }

// newEstate has 50 roles and 200 components, times scale.
func newEstate(scale int) *estate {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(count int, of []string) set {
		chosen := set{}
		for _, i := range random.Perm(len(of))[:count] {
			chosen[of[i]] = true
		}
		return chosen
	}
	e := &estate{
		Roles: map[string]role{}, Components: map[string]component{}, Tools: object{}, Zones: map[string]set{},
		Suspended: set{agentName(suspendedAgent): true}, scale: scale,
	}
	for _, tool := range readTools {
		e.Tools[tool] = object{"effect": "read"}
	}
	for _, tool := range []string{"git_commit", "git_delete_branch"} {
		e.Tools[tool] = object{"effect": "mutate", "opted_in": true}
	}
	zoneNames, roleNames := numbered("zone-", zones), numbered("role-", 50*scale)
	for _, zone := range zoneNames {
		e.Zones[zone] = set{"read": true, "mutate": true}
	}
	for _, name := range roleNames {
		tools := some(4, slices.Sorted(maps.Keys(e.Tools)))
		if tools["git_commit"] {
			tools["git_read_file"] = true // or its previews would be withheld
		}
		e.Roles[name] = role{tools, some(3, zoneNames), some(6, numbered("work-", branches))}
	}
	for i := range 200 * scale {
		e.Components[componentName(i)] = component{zoneNames[random.IntN(zones)], random.IntN(2) == 0, random.IntN(3), random.IntN(20) == 0, 8}
	}
	for i := range e.rolesOf {
		e.rolesOf[i] = listed(some(3, roleNames))
	}
	return e
}

// policyFiles is the estate as Interlock's policy folder.
func (e *estate) policyFiles() map[string]string {
	zoned, roles := object{}, object{"admin": object{"rights": []string{"admin", "audit", "stop", "rearm"}}}
	bindings := []object{{"role": "admin", "subjects": []string{"user:admin"}}}
	for zone, allow := range e.Zones {
		members := slices.DeleteFunc(slices.Sorted(maps.Keys(e.Components)), func(name string) bool { return e.Components[name].Zone != zone })
		zoned[zone] = object{"components": members, "allow": listed(allow)}
	}
	for name, r := range e.Roles {
		roles[name] = object{"tools": listed(r.Tools), "zones": listed(r.Zones), "namespaces": listed(r.Namespaces)}
	}
	for i, names := range e.rolesOf {
		for _, name := range names {
			bindings = append(bindings, object{"role": name, "subjects": []string{agentName(i)}})
		}
	}
	files := map[string]string{"data.yaml": encode(object{
		"zones": zoned, "roles": roles, "bindings": bindings,
		"mutations": object{"git_commit": object{"approval": "standing"}, "git_delete_branch": object{"approval": "required"}},
		"settings":  object{"suspended": e.Suspended, "components": e.Components},
	})}
	const start = "# METADATA\n"
	for i, text := range strings.Split(interlockRules, start)[1:] {
		files[fmt.Sprint(i, ".rego")] = start + text
	}
	for i := range 23 * (e.scale - 1) {
		files[fmt.Sprint("other", i, ".rego")] = fmt.Sprintf(start+"# custom:\n#   tools: [git_delete_branch]\npackage interlock.rules.other%d\n\n"+
			`deny contains {"id": "keep", "message": "keep it"} if input.args.branch == "keep-%[1]d"`, i)
	}
	return files
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
