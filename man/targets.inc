.It Fl p , Fl -pid Ar pid
This process.
It may be repeated, or be a list.
.It Fl -name Ar name
Every process with this name, executable or first argument.
It may be repeated.
