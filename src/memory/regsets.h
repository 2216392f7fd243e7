/* All the registers of a stopped thread, in the form that a core's notes give them. */
#pragma once

#include "arch/arch.h"

typedef struct {
    guint type; /* of the note, such as NT_PRSTATUS; that one has only the general registers */
    GBytes *content;
} PmRegset;

/*
 * Returns PmRegset, with NT_PRSTATUS first; or none if the calling thread does not hold `tid`
 * stopped. It is for the work of pm_freeze. `general` replaces what a repair has left in the
 * thread.
 */
GArray *pm_regsets_read(int tid, const PmRegisters *general);
