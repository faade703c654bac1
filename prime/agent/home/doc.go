// Package home gives a confined run a Prime home of its own. [Home.Prepare] fills it before each start,
// [Home.KeepLogins] runs beside the run, and [Home.Clear] follows its end. [Home.Lost] names what the run goes without.
//
// The package guarantees that:
//
//   - Settings, models and logins are copies. Skills, packages and the kernel's Python are to be shared read-only.
//   - A value that Prime would get from a command is fetched outside, and only its result is copied.
//   - No GitHub token is copied, except the login of github-copilot for a run whose models need it.
//   - Of all that a run writes, only the tokens and the expiry of a refreshed login come back. The operator must
//     have that login already, it must be due, and a token that Prime would take for a command or a variable is refused.
//   - In the private home no link is followed, and no pipe, device or huge file is read.
//
// # Logins
//
// A refresh spends the refresh token, so only one copy of a login may be refreshed. Prime reads its file again
// whenever the expiry that it remembers has passed, and refreshes only if the file's expiry has passed too. So in the
// last minutes in which an access token works, the runs take turns. One copy says that it has expired, and the others
// say that they expire in a moment. The first run to call its model in its turn refreshes, and the rest are given the
// result. Runs that start with a login that has already expired take turns to start.
//
// It does not promise these things:
//
//   - If no run calls its model in those minutes, every copy expires. Two that then refresh within a second spend the
//     same token. One of the two calls fails, and the next one works, unless the provider revokes a token that is reused.
//     The same can happen if the operator's Prime is idle at first, and then refreshes in the same second as a run.
//   - A run holds the refresh token, so it can spend it, or hand back another account's tokens when the login is due.
//     Logging in again puts that right.
//   - A command's value is not fetched again until the next start.
package home
