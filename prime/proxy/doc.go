// Package proxy is the only way out of a sandbox that has its own network.
//
// Outside, a [Proxy] is served on a Unix socket. Inside, [Open] listens on loopback and forwards each connection to
// that socket, and [Env] tells programs to use it. Nothing inside is trusted, so every decision is made outside.
//
// # Guarantees
//
//   - The machine's own addresses are refused, but for the listed ports of its loopback. So are link-local and
//     multicast addresses, and those of the clouds' metadata services. Private networks are reached.
//   - The mesh is refused whatever the other rules say, under any name that resolves to it.
//   - A name is resolved once. It is refused if any of its addresses is, and only those addresses are dialled.
//   - A name that [Rules.Hosts] leaves out is not even resolved, so a query cannot carry data out.
//   - The address and the password of the operator's proxy never reach the sandbox.
//   - What is reported of a refusal is short and printable, and is reported once.
//
// # What is not promised
//
// The operator's proxy is given the name, since its own rules go by names, and it may resolve that differently. A
// router that leads back to this machine, as from a cloud's public address, looks like another host. Nothing inside a
// tunnel is read.
package proxy
