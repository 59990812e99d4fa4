package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// data is data.yaml as it is written.
type data struct {
	ReadPosture string `yaml:"read_posture"`
	Zones       map[string]struct {
		Components []string `yaml:"components"`
		Allow      []string `yaml:"allow"`
	} `yaml:"zones"`
	Roles map[string]struct {
		Zones      []string `yaml:"zones"`
		Tools      []string `yaml:"tools"`
		Namespaces []string `yaml:"namespaces"`
		Rights     []string `yaml:"rights"`
	} `yaml:"roles"`
	Bindings []struct {
		Role     string   `yaml:"role"`
		Subjects []string `yaml:"subjects"`
	} `yaml:"bindings"`
	Mutations map[string]struct {
		Approval     string   `yaml:"approval"`
		Zones        []string `yaml:"zones"`
		Irreversible bool     `yaml:"irreversible"`
	} `yaml:"mutations"`
	Budgets []struct {
		Subjects       []string       `yaml:"subjects"`
		Window         *time.Duration `yaml:"window"`
		Mutations      *int64         `yaml:"mutations"`
		Targets        *int64         `yaml:"targets"`
		Cost           *int64         `yaml:"cost"`
		BytesRead      *int64         `yaml:"bytes_read"`
		CallsPerMinute *int64         `yaml:"calls_per_minute"`
	} `yaml:"budgets"`
	Settings map[string]yaml.Node `yaml:"settings"`
}

// grants checks the data and indexes it. It reports every mistake at once.
func (d *data) grants(source settings.Value) (*Grants, error) {
	g := &Grants{team: d.ReadPosture == "team", zones: map[string]Zone{}, roles: map[string][]*role{}, optIns: map[string]OptIn{}}
	c := &checker{data: d, out: g, source: source}
	if d.ReadPosture != "" {
		c.oneOf(source.At("read_posture"), "read posture", d.ReadPosture, []string{"zoned", "team"})
	}
	c.readZones()
	g.defined = c.readRoles()
	c.readBindings(g.defined)
	c.readMutations()
	c.readBudgets()
	if len(c.errs) == 0 && !g.hasAdmin() {
		c.failf(source.At("bindings"), "no user or group has the admin right, so nobody could manage the gate")
	}
	return g, errors.Join(c.errs...)
}

// choices gives the values that some places in the input can have.
func (d *data) choices() map[string][]string {
	var tools, classes []string
	for _, row := range table.Rows() {
		tools = append(tools, row.Name)
	}
	for _, number := range slices.Sorted(maps.Keys(toolsv1.ApprovalClass_name))[1:] { // the first stands for no class
		classes = append(classes, tool.ClassName(toolsv1.ApprovalClass(number)))
	}
	return map[string][]string{
		"input.tool":               tools,
		"input.effect":             {tool.Read.String(), tool.Mutate.String()},
		"input.zone":               sortedKeys(d.Zones),
		"input.roles[_]":           sortedKeys(d.Roles),
		"input.preview.classes[_]": classes,
	}
}

type checker struct {
	*data
	out    *Grants
	source settings.Value
	errs   []error
}

func (c *checker) failf(at settings.Value, format string, args ...any) {
	c.errs = append(c.errs, at.Errorf(format, args...))
}

func (c *checker) oneOf(at settings.Value, what, value string, known []string) {
	if !slices.Contains(known, value) {
		c.failf(at, "unknown %s %q; the choices are: %s", what, value, strings.Join(known[:min(len(known), 20)], ", "))
	}
}

func (c *checker) eachOneOf(at settings.Value, what string, values, known []string) {
	for i, value := range values {
		if !slices.Contains(known, value) {
			c.oneOf(at.At(i), what, value, known)
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (c *checker) readZones() {
	for _, name := range sortedKeys(c.Zones) {
		zone, at := c.Zones[name], c.source.At("zones", name)
		if name == "" {
			c.failf(at, "a zone needs a name") // "" is how a component with no zone reads
		}
		c.eachOneOf(at.At("allow"), "effect", zone.Allow, []string{"read", "mutate"})
		for i, component := range zone.Components {
			if other, taken := c.out.zones[component]; taken && other.Name != name {
				c.failf(at.At("components", i), "%s is in zone %s too; a component lies in exactly one", component, other.Name)
			} else if !adapterconfig.NamePattern.MatchString(component) {
				c.failf(at.At("components", i), "a component's name is %s", adapterconfig.NameRule)
			}
			c.out.zones[component] = Zone{name, slices.Contains(zone.Allow, "read"), slices.Contains(zone.Allow, "mutate")}
		}
	}
}

func (c *checker) readRoles() map[string]*role {
	roles, zones := map[string]*role{}, sortedKeys(c.Zones)
	for _, name := range sortedKeys(c.Roles) {
		written, at := c.Roles[name], c.source.At("roles", name)
		c.eachOneOf(at.At("zones"), "zone", written.Zones, zones)
		c.eachOneOf(at.At("rights"), "right", written.Rights, allRights())
		r := &role{name: name, zones: written.Zones, tools: map[string]bool{}, namespaces: written.Namespaces, rights: written.Rights}
		for i, pattern := range written.Tools {
			rows := matchingTools(pattern)
			if len(rows) == 0 {
				c.failf(at.At("tools", i), "unknown tool %q; no tool in the table matches it", pattern)
			}
			for _, row := range rows {
				r.tools[row.Name] = true
			}
		}
		roles[name] = r
	}
	return roles
}

func matchingTools(patterns ...string) []tool.Row {
	return slices.DeleteFunc(table.Rows(), func(row tool.Row) bool { return !glob.Set(patterns).Match(row.Name) })
}

func (c *checker) readBindings(roles map[string]*role) {
	for i, binding := range c.Bindings {
		at, r := c.source.At("bindings", i), roles[binding.Role]
		if r == nil {
			c.oneOf(at.At("role"), "role", binding.Role, sortedKeys(roles))
			continue
		}
		for j, subject := range binding.Subjects {
			if err := identity.CheckName(subject, "agent", "user", "group", "system"); err != nil {
				c.failf(at.At("subjects", j), "%v", err)
			}
			c.out.roles[subject] = append(c.out.roles[subject], r)
		}
	}
}

func (c *checker) readMutations() {
	for _, name := range sortedKeys(c.Mutations) {
		written, at := c.Mutations[name], c.source.At("mutations", name)
		optIn := OptIn{Standing: written.Approval == "standing", Irreversible: written.Irreversible, zones: written.Zones}
		switch row, known := table.Lookup(name); {
		case !known:
			c.failf(at, "unknown tool %q; an opt-in names one Mutate tool exactly, with no wildcard", name)
		case row.Effect == tool.Read:
			c.failf(at, "%s is a Read, which needs no opt-in", name)
		case optIn.Standing && row.Class != 0:
			c.failf(at.At("approval"), "%s is in the class %s, which always needs approval, so it can't be standing", name, tool.ClassName(row.Class))
		case written.Zones == nil && at.At("zones").Node() != nil:
			c.failf(at.At("zones"), "is empty; list the zones, or leave the key out for all of them")
		case written.Approval != "":
			c.oneOf(at.At("approval"), "approval", written.Approval, []string{"required", "standing"})
		}
		c.eachOneOf(at.At("zones"), "zone", written.Zones, sortedKeys(c.Zones))
		c.out.optIns[name] = optIn
	}
}
