# Runs first, under every engine. It needs no Python.

# A target's files are not trusted: nothing in them may run, and GDB looks for none itself.
# pmprof opens the right ones and passes them with add-symbol-file.
set auto-load off
set libthread-db-search-path /dev/null
set sysroot /dev/null
set auto-solib-add off
set debug-file-directory /dev/null
set exec-file-mismatch off

# The target is only read.
set may-write-memory off
set may-write-registers off
set may-insert-breakpoints off
set may-call-functions off

set confirm off
set pagination off
set width 0
set language c
set print thread-events off
set print frame-arguments none
set backtrace past-main on
set backtrace past-entry on

# GDB's time grows with the square of the depth.
set backtrace limit 2000
