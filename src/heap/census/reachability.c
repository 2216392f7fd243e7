#include "heap/census/reachability.h"

#include "base/progress.h"

enum { PROGRESS_MASK = 0xffff };

static void show_progress(const PmGraph *graph, guint done)
{
    if ((done & PROGRESS_MASK) == 0)
        pm_progress_step("Following references", done, graph->objects->len);
}

typedef struct {
    const PmGraph *graph;
    guint8 *reach;
    guint *pending;
    guint pending_count, done;
    PmReach mark;
    guint leader; /* the lost object whose references are being followed */
} Marker;

static void mark(guint target, guint64 offset G_GNUC_UNUSED, void *data)
{
    Marker *marker = data;
    if (marker->reach[target] != PM_LOST || target == marker->leader)
        return;
    marker->reach[target] = marker->mark;
    /* An earlier leader's references have been followed already. */
    if (marker->mark == PM_REACHED || target > marker->leader)
        marker->pending[marker->pending_count++] = target;
}

static void mark_root(guint target, const PmRoot *root G_GNUC_UNUSED, void *data)
{
    mark(target, 0, data);
}

static void drain(Marker *marker)
{
    const PmGraph *graph = marker->graph;
    while (marker->pending_count > 0) {
        graph->source->references(graph, marker->pending[--marker->pending_count], mark, marker);
        show_progress(graph, ++marker->done);
    }
}

guint8 *pm_reach_judge(const PmGraph *graph)
{
    guint count = graph->objects->len;
    g_autofree guint *pending = g_new(guint, count + 1);
    Marker marker = {graph, g_malloc0(count + 1), pending, .mark = PM_REACHED,
                     .leader = PM_NO_OBJECT};
    graph->source->roots(graph, mark_root, &marker);
    drain(&marker);
    marker.mark = PM_LOST_INDIRECTLY;
    for (marker.leader = 0; marker.leader < count; marker.leader++) {
        if (marker.reach[marker.leader] == PM_LOST) {
            pending[marker.pending_count++] = marker.leader;
            drain(&marker);
        }
    }
    if (graph->source->doubt)
        graph->source->doubt(graph, marker.reach);
    return marker.reach;
}

json_t *pm_doubt_to_json(PmReach doubt)
{
    static const struct {
        const char *reason, *text;
    } doubts[PM_REACH_COUNT] = {
        [PM_POSSIBLY_DISGUISED] =
            {"disguised",
             "reached only through a pointer that has tagged top bits or is unaligned"},
        [PM_POSSIBLY_IN_IO_URING] =
            {"io_uring",
             "io_uring may have requests in flight, whose user_data the kernel does not show"},
        [PM_POSSIBLY_IN_AIO] =
            {"aio", "AIO may have requests in flight, whose data the kernel does not show"},
        [PM_POSSIBLY_IN_KERNEL] = {"kernel", "epoll or a POSIX timer may hold pointers, which "
                                             "could not be read or are not in the core"},
        [PM_POSSIBLY_IN_UNREAD_MEMORY] = {"unread_memory",
                                          "some memory was not searched: it is in swap, too large "
                                          "for --max-pause, or not in the core"},
        [PM_POSSIBLY_IN_REGISTER] = {"register",
                                     "may be in a register of a thread that was left asleep"},
        [PM_POSSIBLY_SIGNAL_STACK] =
            {"signal_stack", "may have been given to sigaltstack, which the kernel does not show"},
    };
    return json_pack("{ss ss}", "reason", doubts[doubt].reason, "text", doubts[doubt].text);
}

/* A parent is one more than an object's number, or this bit and a root's; 0 until it is found. */
#define FROM_ROOT (1U << 31)

struct PmPaths {
    guint *parents;
    GArray *roots;
    guint *order;
    guint reached;
};

typedef struct {
    PmPaths *paths;
    guint *queue;
    guint head, tail;
    guint rank, last_rank;
} Search;

static void take_root(guint target, const PmRoot *root, void *data)
{
    Search *search = data;
    GArray *roots = search->paths->roots;
    guint *parent = &search->paths->parents[target];
    guint rank = MAX(root->rank, root->kind == PM_ROOT_OTHER);
    search->last_rank = MAX(search->last_rank, rank);
    if (rank != search->rank)
        return;
    if (*parent == 0) {
        *parent = FROM_ROOT | roots->len;
        g_array_append_val(roots, *root);
        search->queue[search->tail++] = target;
    } else if (*parent & FROM_ROOT) {
        PmRoot *known = &g_array_index(roots, PmRoot, *parent & ~FROM_ROOT);
        *known = root->rank == known->rank && root->kind < known->kind ? *root : *known;
    }
}

static void take_reference(guint target, guint64 offset G_GNUC_UNUSED, void *data)
{
    Search *search = data;
    if (search->paths->parents[target] == 0) {
        search->paths->parents[target] = search->queue[search->head] + 1;
        search->queue[search->tail++] = target;
    }
}

PmPaths *pm_paths_find(const PmGraph *graph)
{
    PmPaths *paths = g_new(PmPaths, 1);
    *paths = (PmPaths){g_new0(guint, graph->objects->len + 1),
                       g_array_new(FALSE, FALSE, sizeof(PmRoot))};
    guint *queue = paths->order = g_new(guint, graph->objects->len + 1);
    Search search = {paths, queue};
    for (; search.rank <= search.last_rank; search.rank++) {
        graph->source->roots(graph, take_root, &search);
        for (; search.head < search.tail; search.head++) {
            graph->source->references(graph, queue[search.head], take_reference, &search);
            show_progress(graph, search.head);
        }
    }
    paths->reached = search.tail;
    return paths;
}

void pm_paths_destroy(PmPaths *paths)
{
    g_free(paths->parents);
    g_free(paths->order);
    g_array_unref(paths->roots);
    g_free(paths);
}

const guint *pm_paths_order(const PmPaths *paths, guint *count)
{
    *count = paths->reached;
    return paths->order;
}

guint pm_paths_parent(const PmPaths *paths, guint object)
{
    return paths->parents[object] & FROM_ROOT ? PM_NO_OBJECT : paths->parents[object] - 1;
}

const PmRoot *pm_paths_root(const PmPaths *paths, guint object)
{
    return &g_array_index(paths->roots, PmRoot, paths->parents[object] & ~FROM_ROOT);
}

GArray *pm_paths_to(const PmPaths *paths, guint object, PmRoot *root)
{
    if (paths->parents[object] == 0)
        return NULL;
    guint length = 1, at = object;
    for (; !(paths->parents[at] & FROM_ROOT); at = paths->parents[at] - 1)
        length++;
    *root = *pm_paths_root(paths, at);
    GArray *path = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(guint)), length);
    for (at = object; length > 0; at = paths->parents[at] - 1)
        g_array_index(path, guint, --length) = at;
    return path;
}
