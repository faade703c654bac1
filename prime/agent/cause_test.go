package agent

import "testing"

func TestCauses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind, text string
		want       Cause
	}{
		{"", "prompt: No API key found for scripted.\n\nUse /login", BadKey},
		{"", `Authentication failed for "anthropic".`, BadKey},
		{"", "401 scripted failure", BadKey},
		{"", "402: no funds", BadKey},
		{"", `{"type":"authentication_error"}`, BadKey},
		{"", "OAuth token has expired", BadKey},
		{"", "400 Your credit balance is too low", BadKey},
		{"", "Provider requires payment [request_id: r]", BadKey},
		{"auth", "worded in a new way", BadKey},
		{"invalid_request", "Provider rejected the request (invalid_request_error, 400): Your credit balance is too low", BadKey},
		{"invalid_request", "Provider rejected the request (INVALID_ARGUMENT, 400): API key not valid", BadKey},

		{"", "400 prompt is too long", BadRequest},
		{"", "403 unauthorized for this model", BadRequest},
		{"unknown", "Provider stream failed (413): too large", BadRequest},
		{"", "Provider rejected the request (invalid_request_error, 400): 401 images", BadRequest},
		{"", "Provider denied access to the requested resource", BadRequest},
		{"auth", "Provider authentication failed (permission_error, 403): not allowed", BadRequest},
		{"", "Response blocked by provider safety filters (SAFETY)", BadRequest},
		{"refusal", "I will not use an invalid API key", BadRequest},
		{"", "Provider finish_reason: content_filter", BadRequest},
		{"", "Your input exceeds the context window of this model", BadRequest},

		{"", "429 You exceeded your current quota, please check your plan and billing details", Outage},
		{"", "Provider rate limit exceeded (insufficient_quota, 429): check your plan and billing", Outage},
		{"", "429 Rate limit reached: 401 requests per minute", Outage},
		{"overloaded", "400 overloaded", Outage},
		{"", "500 internal error, request req_401", Outage},
		{"", "503 authentication failed upstream", Outage},
		{"", "408 timed out", Outage},
		{"malformed_response", "Provider returned a malformed response", Outage},
		{"", "Connection error.", Outage},
	} {
		diagnostics := `[{"type":"other","details":{"kind":"auth"}},` +
			`{"type":"provider_stream_failure","details":{"kind":` + quote(c.kind) + `}}]`
		line := messageLine(`"role":"assistant","stopReason":"error","errorMessage":` + quote(c.text) +
			`,"diagnostics":` + diagnostics)
		if got, _ := advance(t, Transcript{}, sessionFile(t, line)); got.Cause != c.want {
			t.Errorf("%q of kind %q has the cause %q, want %q", c.text, c.kind, got.Cause, c.want)
		}
	}
}
