package runbooks

import (
	"context"
	"errors"
	"sync"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/runbooks/internal/control"
	"github.com/execkit-go/execkit/runbooks/internal/store"
)

// finish closes the run's sessions, and records where the script has left it.
func (x *execution) finish(ending ops.Ending, halt error) Report {
	paused := halt != nil && !errors.As(halt, new(*ops.SkippedError))
	if !paused {
		x.live.TakeDiffs(x.control.Context())
	} else if errors.Is(halt, control.ErrParked) {
		x.live.Park(context.Background())
	}
	// The targets keep their receipts while a step is in flight, or its outcome is not yet safe.
	err := x.Commit()
	closeSessions := x.live.Finish
	if err != nil || paused && (!errors.Is(halt, control.ErrParked) || x.journal.HasReceipts()) {
		closeSessions = x.live.Close
	}
	if paused || err != nil {
		closeSessions()
		if paused {
			err = halt
		}
		return x.pause(err)
	}
	var closing sync.WaitGroup
	closing.Go(closeSessions) // which adds no step
	report := x.conclude(x.row, ending, halt)
	err = x.engine.summarize(context.Background(), x.row, &report)
	closing.Wait()
	if err != nil {
		return x.pause(err)
	}
	last := Event{Type: EventRunEnded, Status: string(report.Status), DurationMS: x.control.Elapsed().Milliseconds()}
	if report.Error != nil {
		last.Error = readable(report.Error.Message)
	}
	progress := store.Progress{Status: string(report.Status), Elapsed: x.control.Elapsed(), Final: true}
	if err := x.recorder.record(store.Synced, []Event{last}, progress, store.Report(ops.JSON(report))); err != nil {
		return x.pause(err)
	}
	return report
}

// conclude returns the report of a script that has ended, or of a dry run that has
// stopped at skipped, as yet without its steps.
func (x *execution) conclude(row store.Run, ending ops.Ending, skipped error) Report {
	report := Report{ID: row.ID, Status: Status(ending.Status()), DryRun: row.Dry}
	if skipped != nil {
		report.Notes = []string{x.scrubber.Show(skipped.Error())}
	}
	if report.Result = x.scrubber.ShowResult(ending.Value); ending.Error == nil {
		return report
	}
	if report.Error = x.show(ending.Error); report.Result == nil && report.Error.Kind == KindScript {
		report.Result = report.Error.Result
	}
	return report
}
