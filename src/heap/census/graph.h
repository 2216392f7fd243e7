/* A heap as objects, the references between them, and roots. Each kind of heap supplies those. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/ranges.h"
#include "memory/memory_snapshot.h"

enum { PM_MAX_OBJECTS = 1 << 30, PM_MAX_TYPES = 1 << 20 };
#define PM_MAX_OBJECT_BYTES (G_GUINT64_CONSTANT(1) << 43)
#define PM_NO_OBJECT G_MAXUINT

typedef struct {
    guint64 address;
    guint64 size : 43;
    guint64 type : 21;
} PmObject;

/* In the order in which they make a good answer. */
typedef enum {
    PM_ROOT_GLOBAL,
    PM_ROOT_THREAD_LOCAL,
    PM_ROOT_STACK,
    PM_ROOT_REGISTER,
    PM_ROOT_HANDLE,    /* one that a runtime keeps */
    PM_ROOT_FINALIZER, /* the object waits to be finalized */
    PM_ROOT_KERNEL,    /* such as an entry of epoll */
    PM_ROOT_OTHER,     /* memory that the program manages itself */
} PmRootKind;

typedef struct {
    PmRootKind kind;
    int tid;      /* 0 if it is no thread's */
    guint64 slot; /* its address, or the number of a register or of a kernel's pointer */
    guint rank;   /* a path from it counts only if there is none from a lower rank */
} PmRoot;

/* `offset` is where in its own object the reference is. */
typedef void (*PmReferenceVisitor)(guint target, guint64 offset, void *data);
typedef void (*PmRootVisitor)(guint target, const PmRoot *root, void *data);

typedef struct PmGraph PmGraph;

typedef struct {
    void (*references)(const PmGraph *graph, guint object, PmReferenceVisitor visit, void *data);
    void (*roots)(const PmGraph *graph, PmRootVisitor visit, void *data);
    /* Says what the root is, for people. It may correct the kind. */
    char *(*name_root)(const PmGraph *graph, PmRoot *root);
    /* Frees what the heap's own structure adds to the graph at its start. */
    void (*deinit)(PmGraph *graph);

    /* Changes the PmReach of each lost object that may be held all the same. May be NULL. */
    void (*doubt)(const PmGraph *graph, guint8 *reach);

    /* The rest is for a managed heap, whose runtime knows what is in its objects. */
    gboolean is_managed;
    /* The field that has the reference at `offset`, or an element as "[3]"; NULL if not known. */
    char *(*name_reference)(const PmGraph *graph, guint object, guint64 offset);
    /*
     * Members for the object's JSON, in place of a search for text: `text`, for a string; `length`,
     * for that or an array. If `is_whole`, also `generation`, and `fields` or the first `elements`.
     * Each of those has a `name`, `offset`, `type` and a `value` as text; a field has the
     * `class` that declares it, and a reference that is not null has the `address`.
     */
    json_t *(*describe)(const PmGraph *graph, guint object, gboolean is_whole);
} PmGraphSource;

struct PmGraph {
    const PmGraphSource *source;
    const PmMemory *memory;
    const PmMemorySnapshot *snapshot; /* that the objects were found in; may be NULL */
    gint64 pause;                     /* for which the process was stopped; 0 for a core file */
    GArray *objects;                  /* PmObject, by address */
    GPtrArray *types;                 /* their names */
    GHashTable *type_numbers;
    GArray *spans, *buckets; /* the index */
};

void pm_graph_init(PmGraph *graph, const PmGraphSource *source);
void pm_graph_destroy(PmGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmGraph, pm_graph_destroy)

/* The number of a type, which is added if it is new. Past the limit, all share one. */
guint pm_graph_type(PmGraph *graph, const char *name);

/* It must lie after the last one, and have from 1 to less than PM_MAX_OBJECT_BYTES. */
static inline gboolean pm_graph_add(PmGraph *graph, guint64 address, guint64 size, guint type,
                                    GError **error)
{
    if (graph->objects->len == PM_MAX_OBJECTS)
        return pm_fail(error, PM_ERROR_LIMIT, "the heap has more than the limit of %d objects",
                       PM_MAX_OBJECTS);
    g_array_append_val(graph->objects, ((PmObject){address, size, type}));
    return TRUE;
}

/* Must follow any change to the objects' addresses or sizes. */
void pm_graph_index(PmGraph *graph);

/* The object that holds `address`, or PM_NO_OBJECT. */
guint pm_graph_find(const PmGraph *graph, guint64 address);

static inline PmObject *pm_graph_object(const PmGraph *graph, guint object)
{
    return &g_array_index(graph->objects, PmObject, object);
}

static inline const char *pm_graph_type_of(const PmGraph *graph, guint object)
{
    return graph->types->pdata[pm_graph_object(graph, object)->type];
}
