package http

import (
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/internal/settings"
)

// cost is in a unit of the operator's choosing, the same as in the policy's budgets.
type cost struct {
	Reserve   int64  `yaml:"reserve"`
	Requested prices `yaml:"requested"`
	Reported  prices `yaml:"reported"`
}

// prices gives the price of one of what each JSON pointer counts. They stay text, so 0.07 is exact.
type prices map[string]string

// mostCost is past any budget, and keeps sums from overflowing.
const mostCost = 1e18

var amountPattern = regexp.MustCompile(`^\d{1,30}(\.\d{1,30})?([eE][-+]?\d{1,2})?$`)

func amount(text string) (*big.Rat, bool) {
	if !amountPattern.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

func (c *cost) prepare(at settings.Value) error {
	// With nothing reserved, a spent budget would stop nothing.
	if c.Reserve < 1 || c.Reserve > mostCost {
		return at.At("reserve").Errorf("must be from 1 to %d", int64(mostCost))
	}
	for key, each := range map[string]prices{"requested": c.Requested, "reported": c.Reported} {
		for pointer, price := range each {
			if _, ok := amount(price); !ok || pointer == "" || !jsontext.Pointer(pointer).IsValid() {
				return at.At(key, pointer).Errorf("must be a JSON pointer and a price that isn't negative, such as /usage/total_tokens: 1.5")
			}
		}
	}
	return nil
}

func (c cost) String() string {
	if len(c.Reported) == 0 {
		return fmt.Sprintf("%d%s", c.Reserve, c.Requested)
	}
	return fmt.Sprintf("%d%s reserved, then %s as reported", c.Reserve, c.Requested, strings.TrimPrefix(c.Reported.String(), " + "))
}

func (p prices) String() string {
	var terms strings.Builder
	for _, pointer := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&terms, " + %s × %s", p[pointer], pointer)
	}
	return terms.String()
}

// total rounds up. A count that is missing is an error, and never free.
func (p prices) total(document jsontext.Value) (int64, error) {
	sum := new(big.Rat)
	for _, pointer := range slices.Sorted(maps.Keys(p)) {
		count, ok := amount(string(valueAt(document, jsontext.Pointer(pointer))))
		if !ok {
			return 0, fmt.Errorf("needs a number that isn't negative at %s", pointer)
		}
		price, _ := amount(p[pointer]) // checked at load
		sum.Add(sum, count.Mul(count, price))
	}
	if sum.Cmp(big.NewRat(mostCost, 1)) > 0 {
		return mostCost, nil
	}
	whole := new(big.Int).Quo(sum.Num(), sum.Denom()).Int64()
	if !sum.IsInt() {
		whole++
	}
	return whole, nil
}
