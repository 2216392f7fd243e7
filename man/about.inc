.Ss About the command
.Bl -tag -width Ds
.It Fl h , Fl -help
Show examples and the options.
.It Fl -usage
List the options briefly.
.It Fl V , Fl -version
Show the version.
.El
