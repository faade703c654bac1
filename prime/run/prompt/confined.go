package prompt

// Confined tells every model of a confined run what would otherwise look like faults to be worked round.
const Confined = `## This run is confined

This run has its own home directory and its own localhost. The operator's files, credentials and servers are absent on
purpose, so do not search for them. You may start servers of your own. Other hosts are reached only through a proxy, and
git and gh already work without a token. A 403 from that proxy, or a message that says what this run may not do, is the
operator's policy and not a fault: do as the message says, and try no other way.

Do not skip or weaken a test for any of this. If the work needs a file, port, host or repository that you lack, do what
you can without it. Then name it exactly in your report or your reason for stopping, so that the operator can allow it.
`
