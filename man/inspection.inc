.It Fl -allow-calls
Let one waiting thread of the target call jemalloc or tcmalloc,
for what only they can tell.
If no thread is safe, the call is skipped.
Without this option, no code is run in a target.
.It Fl -debug-dir Ar dir
Look for separate debug files here too.
It may be repeated.
