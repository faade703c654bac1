package ask

import (
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/redact"
)

// program begins our messages that are about no run, whatever the peer is called,
// so that another copy of this program knows them for ours.
const program = "feature-factory"

// unwrap takes off what the mesh, a job or a habit has put around a message, in whatever
// order that was put on, and removes the credentials from its URLs. It leaves the reading unset.
func unwrap(text, name string) Message {
	m := Message{Raw: text, name: name, body: cutSignature(trimBlank(redact.URLs(text)))}
	for {
		rest, ok := m.cutEnvelope()
		if !ok {
			return m
		}
		m.body = trimBlank(rest)
	}
}

// cutEnvelope returns the body without its outermost envelope, and records what that says.
func (m *Message) cutEnvelope() (rest string, ok bool) {
	if rest, ok := cutName(m.body, "@"+m.name); ok {
		m.Addressed = true
		return rest, true
	}
	if rest, ok := cutName(m.body, "/feature", "/skill:feature", "/"+m.name); ok {
		return rest, true
	}
	if rest, ok := cutFold(m.body, m.name+",", program+","); ok { // No message of ours begins so.
		return rest, true
	}
	if rest, ok := cutFold(m.body, "[Repowire durable job]"); ok {
		rest, m.Job = cutJob(rest)
		return rest, true
	}
	if rest, ok := cutFold(m.body, "[delegated by ", "[reassigned by "); ok {
		return cutNote(rest), true
	}
	return m.body, false
}

// cutSignature removes the last line of s if a phone added it.
func cutSignature(s string) string {
	i := strings.LastIndexByte(s, '\n')
	device, signed := cutFold(trimBlank(s[i+1:]), "Sent from my ", "Get Outlook for ")
	if i < 0 || !signed || strings.Count(device, " ") > 2 || strings.ContainsAny(device, ",;?") {
		return s
	}
	return trimBlank(s[:i])
}

// cutName removes one of names, if it is a whole word, and its punctuation.
func cutName(s string, names ...string) (string, bool) {
	for _, name := range names {
		rest, ok := cutFold(s, name)
		after := strings.TrimLeft(rest, ":,!")
		if ok && (after != rest || rest == "" || isBlank(firstRune(rest))) {
			return after, true
		}
	}
	return s, false
}

// cutNote removes the rest of a bracketed note, which may itself contain brackets.
func cutNote(s string) string {
	first, rest, _ := strings.Cut(s, "\n")
	if strings.HasSuffix(trimBlank(first), "]") {
		return rest
	}
	_, rest, _ = strings.Cut(s, "]")
	return rest
}

// cutJob separates a job's prompt from the header and the contract that repowire puts around it.
func cutJob(s string) (prompt string, job Job) {
	field := func(label string) (value string) {
		if rest, ok := cutFold(trimBlank(s), label); ok {
			value, s = nextField(rest)
		}
		return value
	}
	job.ID = field("job_id:")
	job.Attempt = field("attempt_id:")
	if i := strings.LastIndex(s, "\nJob contract:"); i >= 0 {
		s = s[:i]
	}
	return s, job
}

// ownOpenings begin those of our messages, and the mesh's, that begin with neither a name nor an id.
var ownOpenings = []string{
	"refused:", "nothing started:", "error: the factory", "no runs", "[ack #", "[ask #", "[declined", "[nudge from",
}

// isEcho reports whether a copy of this program, or the mesh on its behalf, wrote body.
func isEcho(body, name string) bool {
	first, rest := nextField(body)
	if count, rest := nextField(rest); first == "batch:" && isNumber(count) && strings.HasPrefix(rest, " of ") {
		return true
	}
	_, ok := cutFold(body, ownOpenings...)
	first = strings.TrimRight(first, ":,.")
	return ok || first != "" && (first == name || first == program || desk.IsID(first))
}
