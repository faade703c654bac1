package prompt

// Confined tells every model of a confined run what would otherwise look like faults to be worked round.
const Confined = `## This run is confined

The operator's own files, credentials and local servers are absent on purpose. Other hosts are reached only through a proxy,
and git and gh already work without a token. A 403 from that proxy, or a message that says what this run may not do, is
the operator's policy and not a fault. Do not work round it, and do not skip or weaken a test because of it. If the work
cannot be done without that file, port, host or repository, name it when you give your reason for stopping.
`
