/*
 * Where one series moves to another level and stays there. This only proposes a time. Whether hosts
 * and restarts could explain it is for a diff to say.
 *
 * With two days or more, each step is compared with the same time a day before, which takes out
 * the daily cycle. A shorter history has only the steps before and after.
 */
#pragma once

#include <glib.h>

typedef struct {
    guint count;
    guint day;             /* the steps in one, or 0 if the history is too short to use it */
    const double *samples; /* of each step; one with none does not count, nor does a value of NaN */
} PmAxis;

/* The least that a level must have lasted, before and after. */
enum { PM_LASTING_STEPS = 6 };

typedef struct {
    guint first[2], end[2]; /* the steps before, and those after */
} PmWindows;

/* Around a shift at the beginning of `step`, and `margin` steps away from it on each side. */
PmWindows pm_windows_at(const PmAxis *axis, guint step, guint margin);

typedef struct {
    guint step;
    double position; /* in steps, with the fraction that the steps beside it suggest */
    double delta;
    double score;        /* in standard errors */
    gboolean is_gradual; /* in a short history, so it may be a part of the daily cycle */
    gboolean
        is_strong; /* so far beyond the history's own ups and downs that no search finds such */
} PmShift;

/* Appends PmShift. `is_share` says that sampling bounds the noise of the values from below. */
void pm_shifts_find(const PmAxis *axis, const double *values, gboolean is_share, GArray *shifts);

/* For a time that another series proposed: whether this one moved that way, and has stayed. */
gboolean pm_shift_lasts(const PmAxis *axis, const double *values, guint step, double sign);
