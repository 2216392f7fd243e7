.Ss Experiments and labels
.Bl -tag -width Ds
.It Fl -experiment Ar id
Tag samples with this experiment.
Commas separate several IDs, and all sources add up.
.It Fl -experiment-env Ar name
Take IDs from this variable of the target.
The default is
.Ev PMPROF_EXPERIMENT .
It may be repeated.
.It Fl -experiment-file Ar path
Take IDs from this file in the target's root, at each capture.
It may be repeated.
.It Fl -experiment-var Ar symbol Ns Op : Ns Ar type
Take each thread's IDs from this thread-local or global,
at the instant of its stack.
It may be repeated.
Without debug information, give the type:
.Cm int , uint , chars
(an array),
.Cm pointer
(to characters) or
.Cm string
(libstdc++'s).
A tag that is set through
.In pmprof.h
is found with no option.
.It Fl -request-var Ar symbol
This global integer, of 4 or 8 bytes,
counts the requests that the process has served.
Calls of
.Fn pmprof_count_request
are counted with no option,
as is a number that the process keeps in
.Pa /tmp/pmprof- Ns Ar PID Ns Pa .requests .
.It Fl -label Ar key Ns = Ns Ar value
Add or replace a label.
It may be repeated.
.El
.Ss Capture
.Bl -tag -width Ds
.It Fl -engine Cm gdb | native | attach
With
.Cm gdb ,
GDB unwinds a snapshot while the target runs on.
With
.Cm native ,
pmprof does; this is the default for recordings,
and takes over if GDB is missing or fails.
With
.Cm attach ,
GDB stops all threads until it is done, which the target can notice.
.It Fl -gdb Ar path
The GDB to run.
The default is gdb.
.It Fl -gdb-from Cm host | target
With
.Cm target ,
run the container's own GDB, in its namespaces and as the target's user.
.It Fl -gdb-timeout Ar duration
Kill GDB after this long.
The default is 20s.
.It Fl -gdb-memory Ar size
GDB's memory limit.
The default is 2G.
GDB gets at most half of what is free in pmprof's cgroup and on the machine.
.It Fl -max-pause Ar duration
With
.Cm attach ,
the longest that the process may be stopped.
The default is 2s.
.It Fl -heap-reader Cm auto | gdb | off
Who reads the allocator's totals.
With
.Cm auto ,
the default, pmprof does, and asks GDB about a layout that it does not know.
With
.Cm gdb ,
GDB does, through libc's debug symbols.
.It Fl -managed-heap
With the heap figures of a .NET process,
also record the size of each generation,
and of the large and pinned object heaps.
The process is not stopped for that.
The CPU time of each reading counts towards
.Fl -max-overhead .
.It Fl -kernel
Add the kernel frames of waiting threads.
Without CAP_SYS_ADMIN, these are the system call and the wait channel.
.It Fl -native
Also show the C frames of Python, Java or Node.js itself,
each in its place among the program's.
They are otherwise folded away.
.\" include inspection
.El
