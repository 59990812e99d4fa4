package console

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

const bars, chartHeight = 30, 100.0

// chart is stacked bars. Reads have their own, since they would dwarf the rest.
type chart struct {
	Title    string
	Series   []series
	Blocks   []block
	Peak     int64
	Each     string
	From, To *timestamppb.Timestamp
}

type series struct {
	Name, Tone string
	Total      int64
	counts     func(*adminv1.DecisionCount) bool
}

type block struct {
	X         int
	Y, Height float64
	Tone      string
}

type refusals struct {
	Code        string
	Count, Most int64
}

func (c *console) overview(ctx context.Context, _ *http.Request, v *view) error {
	recent, _ := c.admin.ListActions(ctx, &adminv1.ListActionsRequest{Limit: 5}) // the frame tells if the store is down
	data := map[string]any{"Recent": recent.GetActions()}
	v.Page, v.Title, v.Data = "overview", "Overview", data
	if !v.Can(policy.RightAudit) || v.Refresh || v.Status.GetStoreError() != "" {
		return nil
	}
	counted, err := c.admin.CountDecisions(ctx, &adminv1.CountDecisionsRequest{})
	if counts := counted.GetCounts(); counts != nil {
		kind := func(name string) func(*adminv1.DecisionCount) bool {
			return func(d *adminv1.DecisionCount) bool { return d.GetKind() == name }
		}
		data["Refusals"], data["Charts"] = commonRefusals(counts), []chart{
			draw("Changes and refusals", counts,
				series{Name: "Verified", Tone: "good", counts: func(d *adminv1.DecisionCount) bool { return d.GetOutcome() == "VERIFIED" }},
				series{Name: "Not verified", Tone: "bad", counts: func(d *adminv1.DecisionCount) bool { return d.GetKind() == "receipt" && d.GetOutcome() != "VERIFIED" }},
				series{Name: "Put to a person", Tone: "waiting", counts: kind("request")},
				series{Name: "Refused", Tone: "plain", counts: kind("refusal")}),
			draw("Reads", counts, series{Name: "Allowed", Tone: "accent", counts: kind("read")}),
		}
	}
	return err
}

// draw takes counts that are oldest first.
func draw(title string, counts []*adminv1.DecisionCount, all ...series) chart {
	end := time.Now().Truncate(time.Minute).Add(time.Minute)
	each := (end.Sub(counts[0].GetMinute().AsTime()) / bars).Truncate(time.Minute) + time.Minute
	start := end.Add(-bars * each)
	c := chart{Title: title, Series: all, Each: number(int64(each/time.Minute)) + " min", From: timestamppb.New(start), To: timestamppb.New(end)}
	var sums [bars]int64
	stacks := make([][bars]int64, len(all))
	for _, d := range counts {
		bar := min(max(int(d.GetMinute().AsTime().Sub(start)/each), 0), bars-1) // another replica's clock may be ahead
		for i := range all {
			if all[i].counts(d) {
				all[i].Total, stacks[i][bar], sums[bar] = all[i].Total+d.GetCount(), stacks[i][bar]+d.GetCount(), sums[bar]+d.GetCount()
			}
		}
	}
	c.Peak = slices.Max(sums[:])
	for bar := range bars {
		top := chartHeight
		for i := range all {
			if stacks[i][bar] > 0 {
				height := chartHeight * float64(stacks[i][bar]) / float64(c.Peak)
				top -= height
				c.Blocks = append(c.Blocks, block{bar*10 + 1, top, height, all[i].Tone})
			}
		}
	}
	return c
}

func commonRefusals(counts []*adminv1.DecisionCount) (common []refusals) {
	byCode := map[string]int64{}
	for _, d := range counts {
		if d.GetKind() == "refusal" {
			byCode[d.GetCode()] += d.GetCount()
		}
	}
	codes := slices.SortedFunc(maps.Keys(byCode), func(a, b string) int { return cmp.Or(cmp.Compare(byCode[b], byCode[a]), cmp.Compare(a, b)) })
	for _, code := range codes[:min(len(codes), 6)] {
		common = append(common, refusals{code, byCode[code], byCode[codes[0]]})
	}
	return common
}
