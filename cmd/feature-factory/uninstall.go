package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/service"
	"feature-factory/cmd/feature-factory/setup"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/offline"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// deliveryTimeout is how long a service that is about to end gets to deliver each result that is still pending.
const deliveryTimeout = 5 * time.Second

// uninstallOptions say what uninstall does with unfinished runs. With neither, it asks.
type uninstallOptions struct {
	cancelRuns bool
	keepRuns   bool
}

func (o operator) uninstall(ctx context.Context, options uninstallOptions) error {
	state, _, err := openOffline(ctx, control.Need{})
	if err != nil {
		return err
	}
	defer state.Close()
	if state.Unread != nil {
		return state.Unread
	}

	if live := state.View.Runs.Own(); len(live) > 0 {
		fmt.Fprintln(o.stdout, "These runs are unfinished, and those at work are still spending:")
		for _, r := range live {
			fmt.Fprintln(o.stdout, " ", wording.Shell.View(desk.NewView(*r, queue.Position{})).Line())
		}
		cancel := options.cancelRuns
		if !options.cancelRuns && !options.keepRuns {
			cancel, err = setup.Confirm(ctx, o.stdin, o.stdout, "Cancel them?", "pass --cancel-runs or --keep-runs")
			if err != nil {
				return fmt.Errorf("nothing was changed: %w", err)
			}
		}
		if !cancel {
			fmt.Fprintln(o.stdout, "They are left as they are. To end them later:", wording.CancelOwn(state.Pool != nil))
		} else if err := o.cancelAll(ctx, state); err != nil {
			return fmt.Errorf("the service is still installed: cancel the runs: %w", err)
		}
	}
	return o.stop(ctx, func(ctx context.Context) error {
		err := o.unit.Uninstall(ctx)
		if err == nil {
			fmt.Fprintf(o.stdout, "Removed %s.\n", o.unit.File)
		}
		return err
	})
}

// cancelAll cancels every run of this machine, and returns once they have ended and their processes are gone.
func (o operator) cancelAll(ctx context.Context, state *offline.State) error {
	client, err := commander()
	if err != nil {
		return err
	}
	cancelled, err := o.cancelOwn(ctx, client, state)
	if err != nil {
		return err
	}
	// Only a service can tell the askers, so one is started if need be. It has nothing left to launch or to claim.
	client.StartsToRead = func() bool { return true }
	for _, v := range cancelled {
		update := desk.Update{Run: v}
		// A run that is on offer cannot end while the pool's database is down. Its cancel is kept.
		for update.Run.State != run.Ended && !update.Run.CancelPending {
			if update, err = client.Wait(ctx, v.ID, update.Cursor, time.Minute); err != nil {
				return err
			}
		}
		fmt.Fprintln(o.stdout, " ", wording.Shell.View(update.Run).Line())
	}

	if !awaitDeliveries(ctx, state.Journal()) {
		fmt.Fprintln(o.stdout, "Some askers could not be reached, and will be told at the service's next start.")
	}
	return nil
}

// cancelOwn cancels this machine's runs. In a pool it names each, since `cancel all` would end those of every machine.
func (o operator) cancelOwn(ctx context.Context, client *control.Client, state *offline.State) ([]desk.View, error) {
	if state.Pool == nil {
		reply, err := client.Do(ctx, desk.Command{Verb: desk.Cancel, All: true})
		return reply.Runs, err
	}
	// Otherwise it would claim the pool's runs for the slots that its own are about to free.
	if name := state.Pool.Drain(state.Journal()); name != "" {
		fmt.Fprintf(o.stdout, "It takes no more of the pool's runs. To undo that: feature-factory machine resume %s\n", name)
	}
	state, _, err := openOffline(ctx, control.Need{}) // It may have claimed another run since they were listed.
	if err != nil {
		return nil, err
	}
	defer state.Close()
	var cancelled []desk.View
	// The queued runs have come last. They are cancelled first, or they would take the slots that the others free.
	for _, r := range slices.Backward(state.View.Runs.Own()) {
		reply, err := client.Do(ctx, desk.Command{Verb: desk.Cancel, Run: r.ID})
		if err != nil && !refusal.Is(err) { // It is refused for a run that has just ended.
			return nil, err
		}
		cancelled = append(cancelled, reply.Runs...)
	}
	return cancelled, nil
}

// awaitDeliveries gives a service that is about to end the time to answer its askers.
// It waits for as long as the service makes progress, and reports whether all were answered.
func awaitDeliveries(ctx context.Context, j *journal.Journal) bool {
	countPending := func() int {
		threads, _ := journal.OpenInbound[json.RawMessage](j) // What cannot be read is not waited for.
		return len(threads)
	}
	for pending := countPending(); pending > 0; pending = countPending() {
		limited, stop := context.WithTimeout(ctx, deliveryTimeout)
		err := service.Await(limited, func() bool { return countPending() < pending })
		stop()
		if err != nil {
			return false
		}
	}
	return true
}
