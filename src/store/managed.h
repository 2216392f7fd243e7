/* For this folder: the table of managed heap sizes, which a store that is only read may lack. */
#pragma once

#include "profile/capture.h"
#include "store/store.h"

/* Gives the store the table, unless it has it. It takes its own transaction. */
gboolean pm_managed_table_prepare(PmStore *store, GError **error);

/* The others work within a transaction. This one adds nothing for a heap with no such figure. */
void pm_managed_table_add(PmStore *store, gint64 capture, const PmHeap *heap);

/* Whether the table is there, and has a row. Only then may it be read. */
gboolean pm_managed_table_is_used(PmStore *store);

/* Sets the figures that the capture has. */
void pm_managed_table_read(PmStore *store, gint64 capture, PmHeap *heap);
