.It Fl -pyroscope Ar url
Send cpu, wall and heap profiles to this Pyroscope server, as pprof.
It has its own place in the store, so it can be used with
.Fl -upload
or without.
.It Fl -pyroscope-api Cm push | ingest
The server's Push API, which is the default, or its older
.Pa /ingest .
.It Fl -pyroscope-tenant Ar id
The tenant, sent as
.Li X-Scope-OrgID .
.It Fl -pyroscope-user Ar name
The user, for Basic authentication.
.It Fl -pyroscope-password-file Ar file
Holds that user's password.
The default is the value of
.Ev PMPROF_PYROSCOPE_PASSWORD .
The collector's token is never sent to Pyroscope.
.It Fl -pyroscope-ca-file Ar file
Trust these certificate authorities for Pyroscope, and not the system's.
.It Fl -pyroscope-max-age Ar duration
Older captures are not sent, but counted in
.Li pyroscope_too_old_captures
and
.Li pyroscope_too_old_samples .
The default is 1h, as is the server's.
.It Fl -pyroscope-max-size Ar size
The largest profile to send, before compression.
It must be below the server's burst size.
The default is 1M, and the least is 64K.
