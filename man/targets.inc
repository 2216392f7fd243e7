.It Fl p , Fl -pid Ar pid
This process.
It may be repeated, or be a list.
.It Fl -name Ar name
Every process with this name, executable or first argument.
It may be repeated.
.It Fl -container Ar id-or-name
The processes of this container, named by its ID or the start of it,
its name or its pod.
A PID is then the container's own.
It may be repeated.
