.It Fl -db Ar file
The store.
The default is as for
.Xr pmprof-daemon 8 .
