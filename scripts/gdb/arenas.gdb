# Reads glibc malloc's totals through libc's debug symbols, whatever the layout. It calls nothing
# in the target, and works by hand too:  gdb -batch -p PID -x arenas.gdb
set $arena = &main_arena
set $count = 0
set $held = 0
while $count == 0 || ($arena != &main_arena && $count < 4096)
  set $count = $count + 1
  set $held = $held + $arena->system_mem
  set $arena = $arena->next
end
if $arena == &main_arena
  printf "pmprof-arenas %lu %lu %lu\n", $count, $held, mp_.mmapped_mem
end
