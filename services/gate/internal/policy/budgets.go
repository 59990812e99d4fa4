package policy

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// Unlimited stands for a limit that a budget doesn't set.
const Unlimited = math.MaxInt64

// MostCost is the largest budget of cost.
const MostCost = 1e15

const (
	defaultWindow = time.Hour
	longestWindow = 31 * 24 * time.Hour
	// Each change is judged against all of its principal's others in the window, under the store's lock.
	mostMutations = 10_000
)

// Budget bounds what one principal does in a sliding window.
type Budget struct {
	Window                                              time.Duration
	Mutations, Targets, Cost, BytesRead, CallsPerMinute int64
	// Watched means that rules read such calls back as activity, so they are kept even with no limit.
	Watched bool

	subjects glob.Set
}

// Budget returns the first budget that matches a principal, for a call of a tool.
func (b *Bundle) Budget(who identity.Principal, toolName string) Budget {
	found := Budget{Window: defaultWindow, Mutations: Unlimited, Targets: Unlimited, Cost: Unlimited, BytesRead: Unlimited, CallsPerMinute: Unlimited}
	for _, budget := range b.budgets {
		if budget.subjects.Match(who.Name) || slices.ContainsFunc(who.Groups, func(group string) bool { return budget.subjects.Match("group:" + group) }) {
			found = budget
			break
		}
	}
	found.Watched = b.watched[toolName]
	return found
}

func (c *checker) readBudgets() {
	for i, written := range c.Budgets {
		at := c.source.At("budgets", i)
		limit := func(key string, value *int64, least, most int64) int64 {
			switch {
			case value == nil && at.At(key).Node() != nil:
				c.failf(at.At(key), "is empty; give a number, or leave the key out for no limit")
			case value == nil:
			case *value < least || *value > most:
				c.failf(at.At(key), "must be from %d to %d; leave the key out for no limit", least, most)
			default:
				return *value
			}
			return Unlimited
		}
		budget := Budget{
			subjects: written.Subjects, Window: defaultWindow,
			Mutations: limit("mutations", written.Mutations, 0, mostMutations), Targets: limit("targets", written.Targets, 0, 1e6),
			BytesRead: limit("bytes_read", written.BytesRead, 0, 1e15), CallsPerMinute: limit("calls_per_minute", written.CallsPerMinute, 1, 1e9),
			Cost: limit("cost", written.Cost, 0, MostCost),
		}
		if written.Window != nil {
			if budget.Window = *written.Window; budget.Window < time.Second || budget.Window > longestWindow {
				c.failf(at.At("window"), "must be from 1s to 744h")
			}
		}
		if len(written.Subjects) == 0 {
			c.failf(at, `needs subjects, such as ["agent:*"]`)
		}
		for j, subject := range written.Subjects {
			if identity.CheckName(strings.ReplaceAll(subject, "*", "x"), "agent", "user", "group", "system") != nil && subject != "*" {
				c.failf(at.At("subjects", j), "%.80q must be agent:NAME, user:NAME, group:NAME or system:NAME, where * stands for any text", subject)
			}
		}
		c.out.budgets = append(c.out.budgets, budget)
	}
}
