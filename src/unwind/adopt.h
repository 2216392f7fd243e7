/* Judges a backtrace that another unwinder made, by the native unwinder's standards. */
#pragma once

#include "formats/gdb_output.h"
#include "unwind/walk.h"

/*
 * `frames` holds PmGdbFrame, leaf first. Frames that stand for inlined or tail calls are left
 * out, and so is everything past the root, or from the first frame that the code refutes.
 */
void pm_walk_adopt(PmSpace *space, const GArray *frames, PmWalk *walk);
