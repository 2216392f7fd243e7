/* The only way to run code in a target: it finds a thread that is safe to make a call on. */
#pragma once

#include "inject/call_list.h"
#include "settings/sampler_settings.h"
#include "symbols/space.h"

/* Its calls fail with PM_ERROR_DENIED unless the settings allow them. Both must outlive it. */
PmCaller *pm_caller_create(const PmSamplerSettings *settings, PmSpace *space);
void pm_caller_destroy(PmCaller *caller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCaller, pm_caller_destroy)
