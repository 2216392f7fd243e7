.Sh ENVIRONMENT
.Bl -tag -width Ds
.It Ev PMPROF_SERVER
The collector to ask, unless
.Fl -server
or
.Fl -db
is given.
.It Ev PMPROF_TOKEN
Its token, unless
.Fl -token-file
is given.
.It Ev DEBUGINFOD_URLS
Servers to fetch missing debug files from.
.\" include store-environment
.\" include network-environment
.It Ev TZ
The zone of a time that names none.
.El
.Sh FILES
.Bl -tag -width Ds
.\" include store-files
.El
