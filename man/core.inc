.It Fl -core Ar file
Read this core file, from the kernel, GDB or
.Ic pmprof-heap core ,
and no live process.
.It Fl -root Ar dir
With
.Fl -core ,
the process's files are under this directory,
as for a container or another machine.
Binaries are checked against the core by build ID.
.It Fl -executable Ar file
With
.Fl -core ,
the program is this file.
