package agent

import (
	"cmp"
	"strconv"

	"feature-factory/prime/util/lazy"
)

// A Cause says why a model call failed, and so what could cure it.
type Cause string

// These are the causes of a failed model call.
const (
	// Outage passes with time, as a rate limit does. An error that is not understood counts as one.
	Outage Cause = ""
	// BadRequest concerns only this session, whose request is too long, forbidden or filtered.
	BadRequest Cause = "bad-request"
	// BadKey is a key that is missing, expired or rejected, or whose credit is spent.
	BadKey Cause = "bad-key"
)

// CauseOf classifies an error of [Client.Prompt] or [Client.Steer].
func CauseOf(err error) Cause { return classify("", err.Error()) }

// classify returns the cause of a provider's error. text must not have been redacted yet. kind is Prime's own class of
// the error, or "". The kind and the HTTP status decide before any phrase in the text does, except where they are known
// to mislead.
func classify(kind, text string) Cause {
	status, sentence := parseFailure(text)
	if kind == "" || kind == "unknown" {
		kind = kindBySentence[sentence]
	}
	switch {
	case status == 429: // A 429 passes with time, even if its text speaks of plans and billing.
		return Outage
	case status == 401, status == 402, kind == "payment_required":
		return BadKey
	case kind == "rate_limit", kind == "overloaded", kind == "server_error", kind == "" && status >= 500:
		return Outage
	case kind == "safety", kind == "refusal":
		return BadRequest
	case mentions(text, badKeyPhrases...): // Some providers answer a bad key with a 400 or a 403.
		return BadKey
	case kind == "auth" && status != 403: // Prime 0.8 also gives this kind to a 403.
		return BadKey
	case kind == "invalid_request", kind == "permission", status/100 == 4 && status != 408 && status != 409:
		return BadRequest
	case mentions(text, "unauthorized", "unauthenticated", "authentication failed", "authentication_error",
		"credentials may have expired", "payment required"):
		return BadKey
	case mentions(text, "content_filter", "context overflow", "context_length_exceeded", "context length",
		"context window", "prompt is too long"):
		return BadRequest
	}
	return Outage
}

var badKeyPhrases = []string{
	"no api key", "missing api key", "invalid api key", "incorrect api key", "invalid_api_key", "invalid x-api-key",
	"api key not valid", "api key expired", "api key has expired", "invalid_grant",
	"token expired", "token has expired", "token is expired", "token has been revoked", "security token included in the request",
	"credit balance", "insufficient credit", "insufficient balance", "insufficient funds", "insufficient_quota",
	"usage limit",
}

// kindBySentence gives the kind of an error whose message has no diagnostic, by the sentence with which it begins.
var kindBySentence = map[string]string{
	"Provider rejected the request":                    "invalid_request",
	"Provider authentication failed":                   "auth",
	"Provider requires payment":                        "payment_required",
	"Provider denied access to the requested resource": "permission",
	"Provider rate limit exceeded":                     "rate_limit",
	"Provider server error":                            "server_error",
	"Provider overloaded":                              "overloaded",
	"Response blocked by provider safety filters":      "safety",
	"Model refused to respond":                         "refusal",
}

// failureForms matches the start of "<status> <text>" and of "<sentence> (<type>, <status>): <text>",
// in which all but the sentence can be missing. Further on, three digits may be a count or part of an id.
const failureForms lazy.Regexp = `^(?:(\d{3})\b|([A-Za-z ]*[a-z])(?: \((?:[^()]*, )?(\d{3})\))?)`

// parseFailure returns 0 and "" for the parts that text lacks.
func parseFailure(text string) (status int, sentence string) {
	m := failureForms.Groups(text)
	if m == nil {
		return 0, ""
	}
	status, _ = strconv.Atoi(cmp.Or(m[1], m[3]))
	return status, m[2]
}
