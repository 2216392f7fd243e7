/*
 * Makes a busy thread's sample fall at a fair point.
 *
 * A stop requested from another CPU sets a flag at once, but its interrupt takes microseconds to
 * arrive. A thread that makes many short system calls meets the flag first, on leaving one, and
 * those calls would get the blame for the code before them: read(2) got 57% of a Redis profile in
 * which it had 20%. And on a full machine, pmprof's own work displaces the thread's clients, so
 * that it looks idle.
 *
 * So pmprof first sleeps for a moment, while a helper thread sets a timer on the busy thread's own
 * CPU. The timer preempts it at a random instruction, and the helper keeps that CPU for the few
 * microseconds until the stop is requested. The stop itself is made from another CPU, since the
 * kernel would otherwise move the thread to a cold one when it is let go.
 */
#pragma once

#include <glib.h>

typedef struct PmAmbush PmAmbush;

PmAmbush *pm_ambush_create(void);
void pm_ambush_destroy(PmAmbush *ambush);

/* Picks a random instant within 300 us at which to preempt `cpu`, and sleeps until just before. */
void pm_ambush_lay(PmAmbush *ambush, int cpu);

/* Spins until the CPU has been taken, if an ambush is laid; for at most 100 us. */
void pm_ambush_await(const PmAmbush *ambush);

/* Gives that CPU back. It makes no system call. */
void pm_ambush_release(PmAmbush *ambush);
