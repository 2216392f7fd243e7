/* Loads stacks by their row IDs, for the length of one transaction. */
#pragma once

#include "profile/stack.h"
#include "store/store.h"

typedef struct PmLoader PmLoader;

PmLoader *pm_loader_create(PmStore *store, PmPool *pool);
void pm_loader_destroy(PmLoader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmLoader, pm_loader_destroy)

/* Never NULL: a missing row fails the transaction. */
const PmStack *pm_loader_stack(PmLoader *loader, gint64 row);
