package wording

import (
	"fmt"
	"strings"

	"feature-factory/prime/desk"
)

// Help teaches an agent to use the peer called name.
func Help(name string) string {
	if name != program {
		name = program + " (@" + name + ")"
	}
	return name + ` builds a feature unattended and opens a pull request. A run takes hours and costs money.

Start: begin with run:, then a ticket (#42, SHOP-42, an issue URL; several get a run each, in order) or an idea:
  run: [options] <request>
It is read once, without your context: give acceptance criteria, scope limits and known facts. Without run:, a plain order or a bare ticket still starts at once. Other prose is kept: within 10 minutes the word run, with any options, starts your last kept message.

Options go first:
  --repo NAME  --base BRANCH  --profile NAME
  --autonomous (default) | --gated (you approve story, brief and pre_pr) | --headless
  --timeout 2h  --max-cost USD  --max-tokens N  --max-turns N  --max-continuations N  --max-retries N
  --until pr (default) | green (repairs red checks) | merged (also heeds review comments)  --reviewer PEER
  --urgent (head of the queue)  --after RUN|none (once its pull request is merged)
  --notify all|phases|none  --again (redo an idea)
To order tickets, ask for each: run: --after #41 #42. To add a reviewer or goal, or lower a cap, later: run: --max-cost 5 <id>

You get a few notifies, then one ack: "<id> completed: <PR URL>", or what stopped it and the next command. Do not poll. If you missed the ack, ask result RUN. Asking again for the same work joins its run, or resumes one that has stopped.

Commands (each the whole of an ask). RUN is the ff- id, your ask's id, the ticket or the PR URL:
` + commands() + `
Filters: ` + desk.FilterNames() + `. A time is 8h, 2d, today, 18:00 or a date.
To stop for now, cancel all: work is kept; resume each later, with a new budget. For an agent it covers only its own runs. pause and clean are for the operator, the approver and people. At a gate, a bare ack approves nothing.`
}

// commands lists the verbs but for the request itself, a line each.
func commands() string {
	var all []string
	for _, row := range desk.Verbs {
		if row.Verb != desk.Start && row.Verb != desk.Help {
			all = append(all, fmt.Sprintf("  %-27s %s", row.Usage(), row.Summary))
		}
	}
	return strings.Join(all, "\n")
}
