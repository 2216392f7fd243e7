/* The totals of gperftools' tcmalloc, by calls in a live process. */
#pragma once

#include "inject/call_list.h"
#include "profile/capture.h"
#include "symbols/space.h"

/* Sets the bytes in use, free and from the system. */
gboolean pm_tcmalloc_read_totals(PmCaller *caller, PmSpace *space, PmHeap *heap, GError **error);
