package runbooks

import (
	"context"
	"fmt"
	"slices"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/runbooks/internal/journal"
	"github.com/execkit-go/execkit/runbooks/internal/store"
	"github.com/execkit-go/execkit/runbooks/internal/transcript"
)

// What a report holds at most.
const (
	maxLogBytes = 16 << 10
	maxListed   = 100
)

// summarize fills in what a run's steps say, in memory that does not grow with them.
func (e *Engine) summarize(ctx context.Context, row store.Run, report *Report) error {
	if err := e.addPeople(ctx, row, report); err != nil {
		return err
	}
	log, effects := transcript.Clipper{Limit: maxLogBytes}, e.effects()
	writer, count := transcript.NewWriter(&log), tally{Report: report}
	writer.Live = report.Status == Running
	hosts, selected := recap{byTarget: map[string]*hostTally{}}, false
	err := journal.Each(ctx, e.store, row, func(entry transcript.Entry) {
		op := entry.Op
		writer.Add(entry)
		count.add(op)
		hosts.add(entry)
		count.addRestore(entry)
		selected = selected || op.Kind == ops.KindTargets
		if entry.Outcome != nil { // a cancel may have overtaken its question
			report.Approvals = slices.DeleteFunc(report.Approvals, func(q Question) bool { return q.Step == op.Step })
		} else if report.Status != Running && entry.Receipt == "" && effects.Effect(op) == ops.Once {
			report.InFlight = append(report.InFlight, Step{op.Step, op.Pos, op.Target, transcript.Printable(op.Title()), op.Item})
		}
	})
	report.Log, report.Hosts = log.String(), hosts.lines(report.Error)
	if !selected && len(report.Hosts) > 0 && report.Status == Completed && selectionOf(row).Limit != "" {
		report.Notes = append(report.Notes, "the limit had no effect, since the runbook did not call targets()")
	}
	if report.Status == Interrupted && e.store.Behind(ctx, row.ID) {
		report.Notes = append(report.Notes, "the last steps are not shown, since the journal cannot be written; they are kept, and will be once it can")
	}
	if count.unlisted > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("%d more handlers, failed branches or restores are not listed; the transcript has them all", count.unlisted))
	}
	return err
}

// A tally lists the handlers, failed branches and restores in a Report.
type tally struct {
	*Report
	running  [][]string // the targets of each handler that has begun, innermost last
	unlisted int
}

func (t *tally) addRestore(e transcript.Entry) {
	if e.Op.Kind != ops.KindRestore || e.Outcome == nil {
		return
	}
	if restored := ops.Decode[ops.Restored](e.Outcome.Value); restored.UndoCheckpointID != "" {
		list(t, &t.Notes, transcript.Printable(e.Op.Target+": "+restored.Summary()))
	}
}

func (t *tally) add(op ops.Op) {
	switch innermost := len(t.running) - 1; {
	case op.Kind == ops.KindBranchFailed:
		branch := ops.Decode[ops.Branch](op.Args)
		list(t, &t.FailedBranches, FailedBranch{branch.Label, brief(branch.Error)})
	case op.Kind == ops.KindHandler:
		t.running = append(t.running, nil)
	case innermost < 0:
	case op.Kind == ops.KindHandlerEnded:
		t.addHandler(ops.Decode[ops.Handler](op.Args), t.running[innermost])
		t.running = t.running[:innermost]
	case op.Target != "":
		t.running[innermost] = union(t.running[innermost], op.Target)
	}
}

func (t *tally) addHandler(ran ops.Handler, targets []string) {
	handlers, failure := &t.RolledBack, brief(ran.Error)
	if failure != "" {
		handlers = &t.NotUndone
	} else if !ran.OnFailure {
		return
	}
	same := func(h Handler) bool {
		return h.Name == ran.Name && h.Registered == ran.Registered && h.Error == failure
	}
	if i := slices.IndexFunc(*handlers, same); i >= 0 {
		(*handlers)[i].Targets = union((*handlers)[i].Targets, targets...)
	} else {
		list(t, handlers, Handler{ran.Name, ran.Registered, targets, failure})
	}
}

func list[T any](t *tally, items *[]T, item T) {
	if len(*items) == maxListed {
		t.unlisted++
		return
	}
	*items = append(*items, item)
}

func brief(failure string) string { return transcript.Clip(failure, 400) }

func union(items []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
