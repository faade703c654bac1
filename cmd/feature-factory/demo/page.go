package demo

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/web"
	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

const (
	pageSlots    = 8 // four of which are held by runs that wait for the visitor
	pageDailyCap = 150
	backlog      = 3 // runs that are kept in the queue
)

// showPage serves the page of a factory that is kept busy, until ctx is done.
func (s *scratch) showPage(ctx context.Context) error {
	if err := s.makeUpHistory(); err != nil {
		return err
	}
	socket := filepath.Join(s.dir, "control.sock")
	listener, err := control.Listen(socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	server, err := web.Listen(web.Config{Client: func(desk.Verb) (*control.Client, error) {
		return &control.Client{Socket: socket, Dir: s.repo, Role: desk.Operator}, nil
	}})
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, `Real:      this program's page and supervisor, a scratch git repository, and each revision's clone, verify and push.
Simulated: Prime Agent and its model, which builds the same files whatever is asked; GitHub and its checks.
           The past runs and all costs are made up, and links to pull requests lead nowhere.

%s

Answer the gates, or start a run. Ctrl-C ends the demo and deletes the repository.
`, server.Link())

	g, serving := errgroup.WithContext(ctx)
	g.Go(func() error { return control.Serve(serving, listener, func() desk.Desk { return s.desk }, "") })
	g.Go(func() error { return server.Serve(serving) })
	g.Go(func() error { return s.keepBusy(serving) })
	if !s.NoOpen {
		if err := server.Open(serving); err != nil {
			fmt.Fprintf(s.out, "Open the link yourself: %v\n", err)
		}
	}
	if err := g.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// setScene starts a run for each part, and returns how many gates of each run to approve.
func (s *scratch) setScene(ctx context.Context) (approvals map[string]int, err error) {
	// The simulator knows a run by its factory id, so none may start before the script has them all.
	if err := s.desk.Pause(run.Party{}, "to set the scene"); err != nil {
		return nil, err
	}
	script, approvals := sceneScript(s.Pace), map[string]int{}
	var last desk.View
	for i, p := range scene {
		if p.follows {
			p.options += " --after " + last.ID
		}
		if last, err = s.start(ctx, i, p.options, p.idea); err != nil {
			return nil, err
		}
		approvals[last.ID] = p.approvals
		script.Plays[last.FactoryID], script.Plays["feature/"+last.FactoryID] = p.play(s.Pace), p.play(s.Pace) // the run, and its revisions
	}
	if err := s.prime.SetScript(script); err != nil {
		return nil, err
	}
	_, err = s.desk.Do(ctx, desk.Caller{Role: desk.Operator}, desk.Command{Verb: desk.Resume, All: true})
	return approvals, err
}

// keepBusy sets the scene, and then asks for another run whenever the queue is short.
func (s *scratch) keepBusy(ctx context.Context) error {
	approvals, err := s.setScene(ctx)
	if err != nil {
		return err
	}
	for n, tick := 0, 1; ; tick++ {
		for _, r := range s.desk.Waiting() {
			if r.Wait.Seq <= approvals[r.ID] {
				_, err := s.desk.Do(ctx, desk.Caller{Role: desk.Operator}, desk.Command{Verb: desk.Approve, Run: r.ID, Seq: r.Wait.Seq})
				if err != nil && !refusal.Is(err) { // the visitor may have been quicker
					return err
				}
			}
		}
		load := s.desk.Load()
		if load.DayCost > 0.8*load.DayCap { // or the simulated model would soon have spent a day's money
			raised := *s.settings.Load()
			raised.MaxDailyCost += pageDailyCap / 3
			s.settings.Store(&raised)
		}
		if load.Queued < backlog && tick%8 == 0 { // apart, or they would all move in step
			if _, err := s.start(ctx, n, "--again", ideas[n%len(ideas)]); err != nil && !refusal.Is(err) {
				return err
			}
			n++
		}
		if err := sleep.For(ctx, max(s.Pace, 50*time.Millisecond)); err != nil {
			return err
		}
	}
}

// start asks for the nth run.
func (s *scratch) start(ctx context.Context, n int, options, idea string) (desk.View, error) {
	c := ask.ReadRequest(fmt.Sprintf("--max-cost 12 --timeout 10m %s %s", options, idea), run.Options{}).Command
	reply, err := s.desk.Do(ctx, desk.Caller{Party: askers[n%len(askers)], Role: desk.Operator, Dir: s.repo}, c)
	if err != nil {
		return desk.View{}, err
	}
	return reply.Runs[0], nil
}
