// Package proxy is the only way out of a sandbox that has its own network.
//
// Outside, a [Proxy] is served on a Unix socket. Inside, [Open] listens on loopback and forwards each connection to
// that socket, and [Env] tells programs to use it. Nothing inside is trusted, so every decision is made outside.
//
// # Guarantees
//
//   - The machine's own addresses are refused, but for the listed ports of its loopback. So are link-local and
//     multicast addresses, and those of the clouds' metadata services. Private networks are reached.
//   - A closed server, such as the mesh, is refused whatever the other rules say, under any name that resolves to it.
//   - A name is resolved once. It is refused if any of its addresses is, and only those addresses are dialled.
//   - A name that [Rules.Hosts] leaves out is not even resolved, so a query cannot carry data out.
//   - The address and the password of the operator's proxy are in neither the sandbox's environment nor our answers.
//   - What is reported of a refusal is short and printable, and is reported once.
//
// # What is not promised
//
// The operator's proxy is given the name, even one that does not resolve here, since its own rules go by names. It may
// resolve that to an address that would have been refused. So it is not used for a closed server's port, unless that is
// 80 or 443. Its own error pages for plain HTTP are passed on.
//
// A router that leads back to this machine, as from a cloud's public address, looks like another host, and so does a
// container with an address of its own. Nothing inside a tunnel is read, so a server on a listed port, or on another
// host, can pass a request on to anywhere that it reaches.
package proxy
