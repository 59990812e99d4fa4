package review

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// writtenCase is described in docs/review.md.
type writtenCase struct {
	Name             string    `yaml:"name"`
	Principal        string    `yaml:"principal"`
	Groups           []string  `yaml:"groups"`
	Originator       string    `yaml:"originator"`
	OriginatorGroups []string  `yaml:"originator_groups"`
	Component        string    `yaml:"component"`
	Tool             string    `yaml:"tool"`
	Args             yaml.Node `yaml:"args"`
	Reason           string    `yaml:"reason"`
	Now              string    `yaml:"now"`
	Preview          struct {
		Targets []struct {
			Namespace string `yaml:"namespace"`
			Kind      string `yaml:"kind"`
			Name      string `yaml:"name"`
		} `yaml:"targets"`
		Facts        yaml.Node `yaml:"facts"`
		Before       yaml.Node `yaml:"before"`
		After        yaml.Node `yaml:"after"`
		Classes      []string  `yaml:"classes"`
		Irreversible bool      `yaml:"irreversible"`
	} `yaml:"preview"`
	Activity yaml.Node `yaml:"activity"`

	Expect    pipeline.Verdict `yaml:"expect"`
	Code      string           `yaml:"code"`
	Rules     []string         `yaml:"rules"`
	Approvers int              `yaml:"approvers"`

	at settings.Value `yaml:"-"`
}

// usualNow is a Wednesday noon, so that a case doesn't depend on when it is run.
const usualNow = "2025-01-15T12:00:00Z"

func readCases(path string) ([]writtenCase, error) {
	var file struct {
		Cases []writtenCase `yaml:"cases"`
	}
	source, err := settings.Load(path, &file)
	if err == nil && len(file.Cases) == 0 {
		err = source.At("cases").Errorf("must list at least one case")
	}
	for i := range file.Cases {
		file.Cases[i].at = source.At("cases", i)
	}
	return file.Cases, err
}

func (w writtenCase) build() (c pipeline.Case, err error) {
	c.Who = identity.Principal{Name: w.Principal, Groups: w.Groups, OriginatorGroups: w.OriginatorGroups}
	if w.Originator != "" {
		c.Who.Session = &adminv1.Session{Name: "session", OpenedBy: w.Originator}
	}
	c.Request = &gatev1.ProposeRequest{Component: w.Component, Tool: w.Tool, Reason: w.Reason}
	if err := identity.CheckName(w.Principal, "agent", "user", "system"); err != nil {
		return c, w.at.At("principal").Errorf("%w", err)
	}
	if !slices.Contains([]pipeline.Verdict{pipeline.Allowed, pipeline.NeedsApproval, pipeline.Refused}, w.Expect) {
		return c, w.at.At("expect").Errorf("must be allowed, needs_approval or refused")
	}
	if c.Now, err = time.Parse(time.RFC3339, cmp.Or(w.Now, usualNow)); err != nil {
		return c, w.at.At("now").Errorf("must be a time such as %s", usualNow)
	}
	if c.Request.ArgsJson, err = policy.JSONOf(w.at.At("args")); err != nil || c.Row().Name == "" || c.Row().Effect == tool.Read {
		return c, err
	}
	return c, errors.Join(w.addPreview(&c), w.addActivity(&c))
}

// addPreview fills in whatever is left out with its zero, as an adapter would.
func (w writtenCase) addPreview(c *pipeline.Case) (err error) {
	at, preview := w.at.At("preview"), &adapterv1.Preview{Irreversible: w.Preview.Irreversible}
	complete := func(key string, shape tool.Row) string {
		text, failed := policy.JSONOf(at.At(key))
		message, decodeErr := shape.Decode(text, 64)
		if decodeErr != nil {
			err = cmp.Or(err, failed, at.At(key).Errorf("%w", decodeErr))
			return ""
		}
		err = cmp.Or(err, failed)
		return tool.Complete(message)
	}
	state, facts := c.Row().Shapes()
	preview.BeforeJson, preview.AfterJson, preview.FactsJson = complete("before", state), complete("after", state), complete("facts", facts)
	for _, t := range w.Preview.Targets {
		preview.Targets = append(preview.Targets, &adapterv1.Target{Namespace: t.Namespace, Kind: t.Kind, Name: t.Name})
	}
	for i, name := range w.Preview.Classes {
		if preview.Classes = append(preview.Classes, tool.ClassNamed(name)); tool.ClassNamed(name) == 0 {
			err = cmp.Or(err, at.At("classes", i).Errorf("there is no class %q", name))
		}
	}
	if c.Preview = preview; preview.GetIrreversible() { // the policy is on trial, not the caller's intent
		c.Request.Intent = &gatev1.Intent{Goal: "a case", Steps: []*gatev1.IntentStep{{Component: w.Component, Tool: w.Tool, Irreversible: true}}}
	}
	return err
}

func (w writtenCase) addActivity(c *pipeline.Case) error {
	activity := struct {
		policy.Activity
		SuspectFrom string `json:"suspect_text_from"`
	}{Activity: policy.Activity{Targets: []policy.ChangedTarget{}}}
	text, err := policy.JSONOf(w.at.At("activity"))
	if err == nil && text != "" && json.Unmarshal([]byte(text), &activity, json.RejectUnknownMembers(true)) != nil {
		err = w.at.At("activity").Errorf("must be as input.activity is: mutations, bytes_read, suspect_text_from, targets")
	}
	c.Activity, c.SuspectFrom = &activity.Activity, activity.SuspectFrom
	return err
}
