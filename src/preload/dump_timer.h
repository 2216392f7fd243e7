/*
 * What pmprof-heap and the library that it preloads after jemalloc agree on.
 *
 * jemalloc's own dumps come by the volume allocated: hundreds a second in one program, and none in
 * an hour in another. The library asks for them by time, and once more at exit. It puts them in a
 * directory, named as jemalloc would, with the time at which the program began as their prefix.
 * It writes the next only when pmprof has taken the last away.
 */
#pragma once

#define PM_PACER_LIBRARY "pmprof-pacer.so"
#define PM_PACER_DIRECTORY "PMPROF_PACER_DIRECTORY"

/* Nanoseconds between dumps. With 0, the gap grows with the program's age. */
#define PM_PACER_INTERVAL "PMPROF_PACER_INTERVAL"
