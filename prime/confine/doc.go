// Package confine turns a command into a confined command. [Policy.Wrap] does that, [Toolchains] finds what the
// command's programs need to read, and [Probe] says whether this machine can confine at all.
//
// On Linux it uses bubblewrap, and guarantees that the command:
//
//   - sees the system's folders read-only, the paths that its policy lists, and no other file;
//   - has its own home, /tmp, /run, /dev and /proc, and never the operator's caches unless they are listed;
//   - sees and signals only its own processes, has no terminal, and has no capabilities even if the operator is root;
//   - has a network with only its own loopback, unless the policy shares the machine's;
//   - ends, with all that it started, when it is cancelled or when the process that started it dies;
//   - finds in bubblewrap's environment only what is in its own, and has none of that put on a command line;
//   - gains nothing by leaving a symbolic link for a later command's sandbox to follow.
//
// It does not promise these things:
//
//   - A command that shares the machine's network reaches every loopback port and every abstract Unix socket.
//   - A socket in a visible folder can be connected to, even if the folder is read-only.
//   - A hidden path inside a visible folder is covered as it is at the start. If it is made or replaced later, it shows.
//     To hide a file that is replaced, hide its folder.
//   - Links are checked just before the start. A live command cannot swap one in for a source of its own policy, but it
//     can for a path that only another policy lists, inside a folder that it may write. List that whole folder instead.
//   - A parent that is killed in the few milliseconds in which bubblewrap sets up may leave the command alive. So may a
//     command that debugs the sandbox's first process, where the kernel lets a process trace its ancestors.
//   - The command inherits the kernel's session keyring, and each open file of its parent's that is not closed on exec.
//   - Commands that share Caches can leave programs and settings there for each other.
//
// On macOS it uses Seatbelt, which has never been run: only the text of its profile is tested. The profile allows by
// default. It denies reading the real home and the hidden paths, connecting to sockets in them, writing outside what is
// listed and the temporary folders, signalling other processes, and connecting to the denied ports. The keychain and
// Launch Services stay open, so a determined command can have a program started outside. The network is shared, there
// are no limits, and the command outlives its parent.
package confine
