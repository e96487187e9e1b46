package scenarios

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// scheduleOf reads names in which ~ stands for Background, ! for Disruptive, ? for a live cluster and _ for Idles.
func scheduleOf(names string) *Schedule {
	var list []Scenario
	for name := range strings.FieldsSeq(names) {
		s := Scenario{ID: report.ScenarioID(name), Background: strings.ContainsAny(name, "~_")}
		switch {
		case strings.Contains(name, "!"):
			s.Needs = []Capability{suite.Disposable}
		case strings.Contains(name, "?"):
			s.Needs = []Capability{suite.Live}
		case strings.Contains(name, "_"):
			s.Cost = suite.Idles
		}
		list = append(list, s)
	}
	return NewSchedule(list)
}

// timetable runs a scenario for a second, one in the background for three, and one that idles until it is awaited.
type timetable struct {
	start time.Time
	mu    sync.Mutex
	spans []string
}

func (t *timetable) run(ctx context.Context, s Scenario, awaited <-chan struct{}) ([]report.Result, error) {
	began, lasts := time.Since(t.start), time.Second
	if s.Background {
		lasts *= 3
	}
	if s.Cost != suite.Idles {
		awaited = nil
	} else {
		lasts = time.Hour
	}
	select {
	case <-ctx.Done():
	case <-awaited:
	case <-time.After(lasts):
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spans = append(t.spans, fmt.Sprintf("%s:%.0f-%.0f", s.ID, began.Seconds(), time.Since(t.start).Seconds()))
	return []report.Result{{Scenario: s.ID}}, context.Cause(ctx)
}

func TestScheduleOverlapsOnlyWhatMay(t *testing.T) {
	for given, want := range map[string]string{
		"a~ b c~ d":       "a~:0-3 c~:0-3 b:0-1 d:1-2",
		"a~ b c! d~ e":    "a~:0-3 b:0-1 c!:3-4 d~:4-7 e:4-5",
		"a~ b a~ b":       "a~:0-3 b:0-1 a~:3-6 b:3-4",
		"a!~ b!~ a!~ b!~": "a!~:0-3 b!~:0-3 a!~:3-6 b!~:3-6",
		"a? b?~ c? d i_":  "a?:0-1 b?~:0-3 c?:1-2 d:3-4 i_:0-4",
		"a i_ b c!":       "a:0-1 b:1-2 i_:0-2 c!:2-3",
	} {
		synctest.Test(t, func(t *testing.T) {
			g, schedule, table := NewWithT(t), scheduleOf(given), &timetable{start: time.Now()}
			for i, scenario := range schedule.Scenarios() {
				g.Expect(schedule.results(t.Context(), i, table.run)).To(ConsistOf(HaveField("Scenario", scenario.ID)))
			}
			g.Expect(table.spans).To(ConsistOf(strings.Fields(want)), given)
		})
	}
}

func TestScheduleRunsAScenarioAgainWhenAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, schedule, table := NewWithT(t), scheduleOf("a~ b"), &timetable{start: time.Now()}
		for _, i := range []int{0, 0, 1, 1} {
			g.Expect(schedule.results(t.Context(), i, table.run)).To(HaveLen(1))
		}
		g.Expect(table.spans).To(Equal([]string{"b:0-1", "b:1-2", "a~:0-3", "a~:3-6"}))
	})
}

func TestScheduleStartsNothingOnceItsContextHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, schedule, table := NewWithT(t), scheduleOf("a~ b c d~"), &timetable{start: time.Now()}
		ctx, cancel := context.WithCancel(t.Context())
		g.Expect(schedule.results(ctx, 0, table.run)).To(HaveLen(1))
		cancel()
		g.Expect(schedule.results(ctx, 1, table.run)).To(BeEmpty())
		_, err := schedule.results(ctx, 2, table.run)
		g.Expect(err).To(MatchError(context.Canceled))
		schedule.Stop()
		g.Expect(table.spans).To(ConsistOf("b:0-1", "a~:0-1", "d~:0-1"))
	})
}

// They would otherwise go on writing for as long as the one that is awaited takes to stop.
func TestScheduleInterruptsBackgroundScenariosAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, schedule, table := NewWithT(t), scheduleOf("a~ b c~"), &timetable{start: time.Now()}
		slowToStop := func(ctx context.Context, s Scenario, awaited <-chan struct{}) ([]report.Result, error) {
			defer time.Sleep(time.Minute)
			return table.run(ctx, s, awaited)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		g.Expect(schedule.results(ctx, 0, slowToStop)).To(HaveLen(1))
		schedule.Stop()
		g.Expect(table.spans).To(ConsistOf("b:0-1", "a~:0-2", "c~:0-2"))
	})
}
