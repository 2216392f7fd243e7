/* Puts every question of pmprof-heap to a process, and checks that the answers agree. */
#pragma once

#include "corefile/heap_target.h"

void fuzz_heap_queries(PmHeapTarget *target, gboolean is_native);
