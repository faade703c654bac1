// Package desk carries out every verb, once for all doors: a typed command goes
// in, and a typed reply comes out. The doors read and word them.
//
// It guarantees that nothing is changed without the permission check in permit.go,
// that a caller is shown only the runs that it may see, and that no call waits for
// Prime but [Desk.Launch]. An error is a refusal if the caller can put it right, and otherwise a fault.
//
// A new verb is a row of [Verbs], a handler in this package, and a case in mesh/wording for its reply.
// The mesh's grammar, help, the command line, MCP and the reference are all built from the row.
package desk
