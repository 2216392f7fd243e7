/*
 * A .NET heap as a graph. pmprof walks the objects itself, in a memory snapshot. The runtime's
 * library is asked about types, threads and roots, and what it says is checked against the memory
 * snapshot.
 */
#pragma once

#include "heap/census/graph.h"
#include "memory/memory_snapshot.h"
#include "runtime/dotnet/dac.h"
#include "runtime/dotnet/gc.h"

/* An object begins with its type, and an array or a string goes on with its length. */
enum { PM_DOTNET_LENGTH_OFFSET = 8, PM_DOTNET_MIN_SIZE = 24 };

/* `count` references from `offset` on. A count that is 0 goes to the object's end. */
typedef struct {
    guint32 offset, count;
} PmReferenceRun;

typedef struct {
    guint number; /* in the graph */
    gboolean is_free;
    guint32 base_size, element_size;
    GArray *runs;     /* PmReferenceRun */
    gboolean repeats; /* for each element, in an array of structs */
    guint64 keeper;   /* the object that keeps the type from being unloaded, or 0 */
    json_t *fields;   /* once they have been asked for */
} PmDotnetType;

typedef struct {
    PmRoot root;
    guint target;
    const char *what, *name; /* said one after the other */
} PmDotnetRoot;

typedef struct {
    PmGraph graph;
    PmDotnetGc gc;
    PmDac *dac;
    const PmMemorySnapshot *snapshot;
    PmDotnetLayout layout;
    GHashTable *types; /* PmDotnetType, by the address of the method table */
    GArray *roots;     /* PmDotnetRoot */
    gboolean are_roots_ranked;
    GStringChunk *names;    /* of the roots */
    GHashTable *dependents; /* by an object's number, a GArray of those that live while it does */
} PmDotnetHeap;

/* census.c */

/* As pm_census_take. */
PmGraph *pm_dotnet_census_take(PmHeapTarget *target, gint64 max_pause, GError **error);

/* heap_sizes.c */

/*
 * As PmRuntimeType's `read_heap`. The sizes are those of SOS's `eeheap -gc`, with the free space
 * between objects. A reading that a collection tore is tried again for up to a second, and then
 * fails with PM_ERROR_UNAVAILABLE.
 */
gboolean pm_dotnet_sizes_read(PmSpace *space, gboolean may_wait, PmHeap *heap, char **version,
                              GError **error);

/* heap_types.c */

void pm_dotnet_type_destroy(void *type);

/* `word` is an object's first. Fails with PM_ERROR_UNAVAILABLE if that is no type. */
PmDotnetType *pm_dotnet_type_learn(PmDotnetHeap *heap, guint64 word, GError **error);

/* An object of the graph: its bytes in the memory snapshot, and its type. */
const guint8 *pm_dotnet_bytes(const PmDotnetHeap *heap, guint object, PmDotnetType **type);

/* Visits each reference that is not null, whatever it points at. */
typedef void (*PmDotnetSlotVisitor)(guint64 value, guint64 offset, void *data);
void pm_dotnet_visit_slots(const PmDotnetHeap *heap, guint object, PmDotnetSlotVisitor visit,
                           void *data);

/* heap_walk.c */

/* Lists the objects. `threads` is the answer of that name. A torn heap is PM_ERROR_UNAVAILABLE. */
gboolean pm_dotnet_walk(PmDotnetHeap *heap, const json_t *threads, GError **error);

/* The object that starts at `address`, or PM_NO_OBJECT. */
guint pm_dotnet_object_at(const PmGraph *graph, guint64 address);

/* What the runtime keeps alive for an object, outside its fields, has the offset 0. */
void pm_dotnet_references(const PmGraph *graph, guint object, PmReferenceVisitor visit, void *data);

/* heap_roots.c */

/*
 * Where the runtime cannot list a thread's references, every word of its stack and registers that
 * points into an object is a guess. That is a root of the kind PM_ROOT_OTHER, unless another guess
 * leads to the object. A register has its number as `slot`.
 */
gboolean pm_dotnet_roots_find(PmDotnetHeap *heap, const json_t *threads, GError **error);
void pm_dotnet_roots_visit(const PmGraph *graph, PmRootVisitor visit, void *data);

/* For a root of any kind but PM_ROOT_OTHER. Its thread is left out. */
char *pm_dotnet_root_name(const PmDotnetHeap *heap, const PmRoot *root);

/* heap_path_ranks.c */

/* Gives the roots their ranks, and drops needless guesses. A stack's must be outermost first. */
void pm_dotnet_roots_rank(PmDotnetHeap *heap);

/* heap_fields.c, for PmGraphSource */

char *pm_dotnet_name_reference(const PmGraph *graph, guint object, guint64 offset);
json_t *pm_dotnet_describe(const PmGraph *graph, guint object, gboolean is_whole);
