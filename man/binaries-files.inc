.It Pa /usr/lib/debug
Separate debug files.
.It Pa /tmp/perf- Ns Ar pid Ns Pa .map
The names of a target's JIT code, in its root.
