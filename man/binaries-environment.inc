.It Ev DEBUGINFOD_URLS
Servers to fetch missing debug files from.
.It Ev PATH
Where GDB and a command are looked for.
