package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/agent"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

// A transcript is one page of a run's transcript.
type transcript struct {
	desk.Log
	Run  string
	More bool // There are entries after these.
}

func buildTranscript(r *http.Request, c *control.Client, p *page) error {
	from, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get("from"), "0"), 10, 63)
	if err != nil {
		return refusal.New("the transcript has no such page")
	}
	name := r.PathValue("run")
	log, err := c.Log(r.Context(), desk.LogRequest{Run: name, Offset: int64(from)})
	if err != nil {
		return err
	}
	later, err := c.Log(r.Context(), desk.LogRequest{Run: name, Offset: log.Offset})
	body := transcript{Log: log, Run: name, More: len(later.Entries) > 0}
	p.content = content{template: "transcript", Title: "Transcript of " + name, Body: body}
	return err
}

// entryID tells an entry from the others, so that an update leaves it as it is, with what is selected in it.
func entryID(e agent.Entry) string {
	return fingerprint(url.Values{e.Role: {strconv.FormatInt(e.At.UnixNano(), 10), e.Text}})
}
