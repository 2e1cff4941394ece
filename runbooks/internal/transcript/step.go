package transcript

import (
	"github.com/execkit-go/execkit/internal/ops"
)

// HandlerTitle names a handler as the runbook registered it.
func HandlerTitle(h ops.Handler) string {
	if h.OnFailure {
		return "on_failure " + h.Name
	}
	return "on_exit " + h.Name
}

// The ways in which a step ends, besides a command's own timed_out and unknown.
const (
	OK         = "ok"
	Changed    = "changed"
	Unchanged  = "unchanged"
	Failed     = "failed"
	Cancelled  = "cancelled"
	Skipped    = "skipped"
	Unverified = "unverified"
)

// StepEnding says in one word how a step ended. For a command it also returns the result, if any.
func StepEnding(op ops.Op, outcome ops.Outcome) (status string, result ops.Executed) {
	if op.Kind == ops.KindExec {
		result = outcome.Executed()
	}
	return stepStatus(op, outcome, result), result
}

func stepStatus(op ops.Op, outcome ops.Outcome, result ops.Executed) string {
	switch {
	case outcome.Error != nil && outcome.Error.Kind == ops.ErrorCancelled:
		return Cancelled
	case outcome.Error != nil:
		return Failed
	case outcome.Skipped && op.Kind == ops.KindExec && outcome.Value != nil:
		return Unverified
	case op.ReportsChange() && !ops.Decode[ops.Changed](outcome.Value).Changed:
		return Unchanged
	case outcome.Skipped:
		return Skipped
	case op.ReportsChange():
		return Changed
	case op.Kind == ops.KindExec:
		return commandStatus(op, result)
	}
	return OK
}

func commandStatus(op ops.Op, result ops.Executed) string {
	switch {
	case result.Status == ops.Unknown && ops.Decode[ops.Exec](op.Args).Disconnect:
		return OK
	case result.Status != ops.Exited:
		return result.Status
	case result.ExitCode != 0:
		return Failed
	}
	return OK
}
