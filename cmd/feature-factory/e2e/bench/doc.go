// Package bench measures the built program against the real repowire and a simulated Prime that answers at once,
// and prints the table of docs/performance.md. Run it with `make bench`, on a machine that does nothing else.
//
// A missed target fails it, once the whole table is printed. So does a refusal or a wrong answer.
// Latencies are measured through the doors.
// Memory is a process's own, without the pages of the executable, which the kernel shares and can drop.
package bench
