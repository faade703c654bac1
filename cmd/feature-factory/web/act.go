package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A receipt is the reply to the last command, kept for the page to which the browser is sent next.
type receipt struct {
	key  string // This is the command's key, which that page's address has as "done".
	text string
}

// act returns the handler that carries out a form's command, and then redirects. If the command must
// first be confirmed, or fails, the page that build makes comes back with the form as it was sent.
func (s *Server) act(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			http.Error(w, "The form cannot be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		sent := &sentForm{Values: r.PostForm}
		c, err := readCommand(sent.Values)
		refuse := func(problem, receipt string) {
			sent.Problem = problem
			s.render(w, r, http.StatusUnprocessableEntity, build, &page{sent: sent, Receipt: receipt})
		}
		fail := func(err error) { refuse(wording.Failure(c.Verb, err), "") }
		if err != nil {
			fail(err)
			return
		}

		if c.Verb == desk.Start && !s.wasSent(sent.Values) {
			previews, err := s.preview(r, c)
			if err != nil {
				fail(err)
				return
			}
			question := startQuestion(previews)
			if allRefused(previews) {
				refuse(question, "")
				return
			}
			if sure := confirmation(sent.Values, question); sent.Values.Get("sure") != sure {
				sent.Question = question
				sent.Sure = sure
				s.render(w, r, http.StatusOK, build, &page{sent: sent})
				return
			}
		}

		// The key covers the whole form, since one that is edited and sent again is a new command.
		key := fingerprint(sent.Values)
		// A second click makes the browser abandon the first request, whose command must go on.
		reply, err := s.do(context.WithoutCancel(r.Context()), key, c)
		if err != nil {
			fail(err)
			return
		}
		text := receiptText(c, reply)
		if problems := wording.Problems(reply.Admissions); len(problems) > 0 {
			refuse(strings.Join(append(problems, restOfBatch), "\n"), text)
			return
		}
		s.lastReceipt.Store(&receipt{key: key, text: text})
		http.Redirect(w, r, nextPage(*r.URL, c, reply, key), http.StatusSeeOther)
	}
}

// restOfBatch follows the refusals of a batch of which some tickets have a run.
const restOfBatch = "The others have their runs, and sending this again starts none of those twice."

// receiptText words what a command came to. It has only the reply's first line, since the page shows the runs themselves.
func receiptText(c desk.Command, reply desk.Reply) string {
	if c.Verb == serve {
		return "The service is running."
	}
	first, _, _ := strings.Cut(wording.Mesh.Reply(c, reply), "\n")
	text := wording.Mesh.Noted(first, wording.Notes(reply.Admissions))
	if reply.Load.Down != "" {
		text += "\n" + wording.DoneWithoutService(reply.Load)
	}
	return text
}

// confirmation returns the value that answers a question about a form. It holds for just
// that form and that question, so if either has changed, the question is asked again.
func confirmation(form url.Values, question string) string {
	return fingerprint(url.Values{"form": {fingerprint(form, "key", "sure")}, "question": {question}})
}

// nextPage returns the address that shows a command's receipt: that of the one run which it has made, or else the form's own.
func nextPage(next url.URL, c desk.Command, reply desk.Reply, key string) string {
	if c.Verb.Awaited() && len(reply.Admissions) == 1 {
		next = url.URL{Path: "/runs/" + reply.Admissions[0].Run}
	}
	query := lasting(next.Query())
	query.Set("done", key)
	next.RawQuery = query.Encode()
	return next.RequestURI()
}

// lasting returns a query without the parameters that are for one visit.
func lasting(query url.Values) url.Values {
	for _, name := range []string{"done", "open", "text"} {
		query.Del(name)
	}
	return query
}

// wasSent reports whether this very form has been confirmed before, as on a second click.
// Without this, the second click would be asked whether to join the run that the first has started.
func (s *Server) wasSent(values url.Values) bool {
	_, sent := s.confirmed.Load(fingerprint(values))
	return sent
}

// preview returns what a start would do, or the error with which it would be refused.
func (s *Server) preview(r *http.Request, c desk.Command) ([]desk.Preview, error) {
	client, err := s.client(desk.Start)
	if err != nil {
		return nil, err
	}
	return client.Preview(r.Context(), c)
}

// do carries out a command once, however often it is given with the same key.
func (s *Server) do(ctx context.Context, key string, c desk.Command) (desk.Reply, error) {
	if c.Verb == desk.Start {
		s.confirmed.Store(key, nil)
	}
	reply, err, _ := s.acting.Do(key, func() (any, error) {
		client, err := s.client(c.Verb)
		if err != nil {
			return desk.Reply{}, err
		}
		if c.Verb == serve {
			_, err := client.Info(ctx) // A client for a verb that does more than read starts the service.
			return desk.Reply{}, err
		}
		client.Key = "web-" + key
		return client.Do(ctx, c)
	})
	return reply.(desk.Reply), err
}

// fingerprint returns a hash of a form's values, without the fields in except.
func fingerprint(values url.Values, except ...string) string {
	values = maps.Clone(values)
	for _, field := range except {
		values.Del(field)
	}
	sum := sha256.Sum256([]byte(values.Encode()))
	return hex.EncodeToString(sum[:16])
}

// serve is the one verb of the page's that is not the desk's. It starts the service.
const serve desk.Verb = "serve"

var (
	// gateVerbs answer a gate, so their forms must say which gate was on the page.
	gateVerbs = []desk.Verb{desk.Approve, desk.Changes, desk.Stop}
	// controlVerbs are the others that have a form, apart from a start.
	controlVerbs = []desk.Verb{desk.Steer, desk.Cancel, desk.Resume, desk.Retry, desk.Revise, desk.Urgent, desk.Pause, serve}
)

// readCommand reads a form into its command. With an error, the command still has its verb.
func readCommand(values url.Values) (desk.Command, error) {
	text := strings.ToValidUTF8(values.Get("text"), "\uFFFD")
	seq, err := strconv.Atoi(cmp.Or(values.Get("seq"), "0"))
	c := desk.Command{
		Verb: desk.Verb(values.Get("verb")),
		Run:  values.Get("run"),
		Gate: values.Get("gate"),
		Seq:  seq,
		Text: strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")),
		Undo: values.Has("undo"),
	}
	if row, _ := c.Verb.Row(); row.Takes.IsText() { // A form is for one run, so another's name in it is only text.
		c.Text = desk.Literal(c.Text)
	}
	if c.Verb == desk.Resume {
		c.All = c.Run == ""
		c.Unwarned = !values.Has("accepts")
	}
	answersGate := slices.Contains(gateVerbs, c.Verb)
	switch {
	case err != nil, values.Get("key") == "", answersGate && (c.Gate == "" || c.Seq <= 0):
		return c, refusal.New("the form is incomplete").Then("Reload the page.")
	case c.Verb == desk.Start:
		return readStart(c.Text, values)
	case machineActions[c.Verb] != "":
		return machineCommand(c), nil
	case c.Verb == desk.Resume:
		err := setFlags(desk.Options, desk.Flags(&c.Options), values.Get)
		return c, err
	case answersGate, slices.Contains(controlVerbs, c.Verb):
		return c, nil
	default:
		return c, refusal.New("the page has no form for %.40q", c.Verb)
	}
}

func readStart(text string, values url.Values) (desk.Command, error) {
	var options run.Options
	err := setFlags(desk.Options, desk.Flags(&options), func(name string) string {
		if isMode(name) && values.Get("mode") == name {
			return "true"
		}
		return values.Get(name)
	})
	if err != nil {
		return desk.Command{Verb: desk.Start}, err
	}
	request := ask.ReadRequest(text, options)
	if err := request.Err(); err != nil {
		return desk.Command{Verb: desk.Start}, err
	}
	return request.Command, nil
}

func isMode(option string) bool { return slices.Contains(profiles.Modes, profiles.Mode(option)) }

// setFlags gives each of a table's flags the value of the field with its name, unless that is blank.
func setFlags[T any](table []desk.Flag[T], flags *pflag.FlagSet, field func(name string) string) error {
	for _, f := range table {
		if value := strings.TrimSpace(field(f.Name)); value != "" {
			if err := flags.Lookup(f.Name).Value.Set(value); err != nil {
				return refusal.New("%s: %v", f.Name, err)
			}
		}
	}
	return nil
}
