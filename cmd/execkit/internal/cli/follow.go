package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/execkit-go/execkit/cmd/execkit/internal/cli/console"
	"github.com/execkit-go/execkit/cmd/execkit/internal/cli/progress"
	"github.com/execkit-go/execkit/cmd/execkit/internal/errkind"
	"github.com/execkit-go/execkit/runbooks"
)

// followFlags belong to every command that executes a run in this process.
type followFlags struct{ json, yes, quiet bool }

func (f *followFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print the run report as JSON")
	cmd.Flags().BoolVarP(&f.quiet, "quiet", "q", false, "show only changes, failures and the recap")
	cmd.Flags().BoolVar(&f.yes, "yes", false, "answer the runbook's approve(...) calls; never the operator's ask rules")
}

// follow starts a run, shows it until it ends or parks, and exits with its code.
func (a *app) follow(ctx context.Context, f followFlags, start func(runbooks.ResumeOptions) (*runbooks.Run, error)) error {
	delayCollection()
	report, err := a.execute(ctx, f, start)
	if err != nil {
		return err
	}
	// The code tells of the run, even if nobody read its result.
	if err := a.printReport(report, f.json); err != nil && !errors.Is(err, syscall.EPIPE) {
		return &exitError{cmp.Or(report.ExitCode(), exitFailed), err}
	}
	return exitWith(report.ExitCode())
}

func (a *app) execute(ctx context.Context, f followFlags, start func(runbooks.ResumeOptions) (*runbooks.Run, error)) (runbooks.Report, error) {
	view := progress.New(a.console)
	defer view.Close()
	view.Quiet = f.quiet
	a.signals.runExitCode.Store(new(exitPaused))
	run, err := start(runbooks.ResumeOptions{Observe: view.Show, Ask: a.asker(view, f.yes)})
	if err != nil {
		return runbooks.Report{}, notStarted(err)
	}
	defer context.AfterFunc(a.signals.quit, run.Interrupt)()
	if _, err := run.Wait(ctx); err != nil && ctx.Err() != nil {
		run.Cancel() // first, since the warning may wait for a reader
		a.console.Warn("cancelling: the handlers will run. A second Ctrl-C quits without them.")
	}
	if report, err := run.Wait(a.signals.quit); err == nil {
		a.signals.runExitCode.Store(new(report.ExitCode()))
	}
	return run.Wait(context.WithoutCancel(ctx))
}

// delayCollection puts off the next garbage collection until the heap has five times what
// the last one left, or 16 MB. A short run would otherwise have one every few dozen steps.
func delayCollection() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// notResumed keeps a signal that came before a run was resumed from exiting with 130,
// which would say that its handlers ran.
func notResumed(err error) error {
	if errkind.Of(err) == errkind.Cancelled {
		return &exitError{exitPaused, errors.New("stopped before the run was resumed, so no handler ran")}
	}
	return err
}

func (a *app) asker(view *progress.View, yes bool) func(context.Context, runbooks.Question) runbooks.Answer {
	return func(ctx context.Context, q runbooks.Question) runbooks.Answer {
		if yes && !q.Policy {
			return runbooks.Approve
		}
		if !a.console.Interactive() || view.AwaitQuestion(ctx, q.Step) != nil {
			return runbooks.CannotAsk
		}
		approved, err := a.console.Confirm(ctx, "Approve?")
		switch {
		case err != nil:
			return runbooks.CannotAsk
		case approved:
			return runbooks.Approve
		}
		return runbooks.Reject
	}
}

// printReport explains a run's end on standard error, and prints its result.
func (a *app) printReport(report runbooks.Report, asJSON bool) error {
	if explanation := report.Explain(); explanation != "" {
		a.console.Say("\n" + strings.TrimSuffix(explanation, "\n"))
	}
	a.console.Print(progress.Recap(a.console, report.Hosts) + progress.Summary(a.console, report))
	if asJSON {
		return a.printJSON(report)
	}
	return a.printValue(report.Result)
}

// printValue prints a string as it is, so that a runbook can return a table, and
// any other value as JSON.
func (a *app) printValue(value json.RawMessage) error {
	if len(value) == 0 || string(value) == "null" {
		return nil
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		var indented bytes.Buffer
		if err := json.Indent(&indented, value, "", "  "); err != nil {
			return err
		}
		text = indented.String()
	}
	_, err := fmt.Fprintln(a.stdout, console.Visible(strings.TrimSuffix(text, "\n")))
	return err
}
