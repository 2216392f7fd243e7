/* The names and lines of Java's methods, by the address of a Method. */
#pragma once

#include "runtime/hotspot/loaders.h"

/* One frame as it is shown. */
typedef struct {
    const char *function, *file;
    int line;
    gboolean is_inlined;
} PmHotspotScope;

typedef struct {
    guint64 bytecodes, code_size; /* a native method has none */
    guint64 cache;                /* its class's ConstantPoolCache */
    const char *function, *file;  /* they last as long as the table; `file` may be NULL */
} PmHotspotMethod;

typedef struct PmHotspotMethods PmHotspotMethods;

PmHotspotMethods *pm_hotspot_methods_create(PmHotspotLoaders *loaders);
void pm_hotspot_methods_destroy(PmHotspotMethods *methods);

/* About how much memory it has taken. */
gsize pm_hotspot_methods_bytes(const PmHotspotMethods *methods);

/* NULL if there is none, or it may not be the one of that instant. Valid until the next call. */
const PmHotspotMethod *pm_hotspot_methods_find(PmHotspotMethods *methods, guint64 address,
                                               const PmHotspotInstant *instant);

/* For this, there is a line only if the method has no other. */
#define PM_HOTSPOT_ANY_BYTECODE G_MAXINT64

/* An index below 0 is the method's entry. */
PmHotspotScope pm_hotspot_method_scope(const PmHotspotMethod *method, gint64 bytecode_index);
