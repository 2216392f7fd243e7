.Ss Sources
A source is one of these:
.Bl -dash
.It
An experiment ID.
If nothing matches, the known experiments are listed.
.It
A selector, whose terms must all hold, such as
.Ql experiment=B,host=web3,since=2h,until=1h .
.It
A file, or
.Ql -
for standard input: folded stacks, pprof, pmprof's JSON,
or backtraces from gdb, pstack or eu-stack.
A file comes before an experiment of the same name.
.El
.Bl -tag -width Ds
.It Fl -db Ar file
Read this store.
The default is
.Ev PMPROF_DB ,
or else the usual store.
.It Fl -server Ar url
Ask this
.Xr pmprof-collector 8
instead.
Without either option,
.Ev PMPROF_SERVER
comes before the store.
.It Fl -token-file Ar file
Holds the collector's token for reading.
The default is the value of
.Ev PMPROF_TOKEN .
.It Fl -ca-file Ar file
For https, trust the certificate authorities in this PEM file,
and not the system's.
.It Fl -type Cm cpu | wall | heap | lock | waiters
Keep threads on a CPU, which is the default; all threads;
or live bytes by allocation stack, as the mean over each process's heap dumps,
summed over the processes that ran side by side.
.Cm lock
is the time that threads wait for locks, by the stack of the holder, and
.Cm waiters
the same by their own.
A file is read as the type that it was saved with, unless this option is given.
.It Fl -since Ar time
Only captures from this time on: ISO 8601,
which is local time unless it names a zone, or an age such as 2h.
.It Fl -until Ar time
Only captures before this time.
.It Fl -debug-dir Ar dir
Name the frames of stripped builds from the files in and below this directory:
a
.Pa .build-id
tree, or debug files and unstripped binaries under any name.
It may be repeated.
.El
