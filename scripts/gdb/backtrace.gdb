# Prints each thread's frames, leaf first. pmprof names the addresses itself, so that every engine
# and every version of GDB gives a function the same name.
thread apply all -c frame apply all -q printf "pmprof-frame %lx %lx\n", $pc, $sp
