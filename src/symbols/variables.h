/* A binary's global and thread-local variables, by name. */
#pragma once

#include "proc/variable_value.h"
#include "symbols/binary.h"

typedef struct {
    const char *symbol; /* the raw name, which belongs to the binary */
    guint64 value;      /* a link-time address, or an offset in the thread-local block */
    guint64 size;
    gboolean is_thread_local, is_exported;
} PmVariable;

/*
 * `name` is as in the source, such as `ns::var`, or mangled. Returns how many variables it could
 * mean. One that all files can see hides the static ones.
 */
guint pm_variable_find(const PmBinary *binary, const char *name, PmVariable *variable);

/* FALSE if DWARF does not describe it. A type that cannot hold IDs is PM_VALUE_UNKNOWN. */
gboolean pm_variable_type(const PmBinary *binary, const PmVariable *variable, PmValueType *type);

/* The name in the source, without anonymous namespaces and what compilers add. */
char *pm_variable_name(const char *symbol);

/* What follows the last "::". */
const char *pm_variable_last_name(const char *name);
