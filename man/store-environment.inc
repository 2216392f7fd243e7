.It Ev PMPROF_DB
The store, unless
.Fl -db
names one.
.It Ev XDG_STATE_HOME
Holds the usual store of users other than root.
The default is
.Pa ~/.local/state .
