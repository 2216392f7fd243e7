.It Pa /var/lib/pmprof/pmprof.db
The usual store of root.
.It Pa $XDG_STATE_HOME/pmprof/pmprof.db
The usual store of others.
