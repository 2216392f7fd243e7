#include "sampler/target_set.h"

#include "base/clock.h"
#include "base/error.h"
#include "proc/descendants.h"

#include <unistd.h>

/* Matching names reads several files of every process. */
#define SEARCH_EVERY PM_SECOND

typedef struct {
    guint64 start_time;
    PmTarget *target; /* NULL until it is opened, and after an exec */
} Member;

struct PmTargetSet {
    PmSampler *sampler;
    const PmScope *scope;
    PmDescendants *family;
    GHashTable *members; /* by PID */
    GArray *pids;
    gint64 search_at;
};

static void member_destroy(void *data)
{
    g_autofree Member *member = data;
    g_clear_pointer(&member->target, pm_target_close);
}

static void enrol(PmTargetSet *target_set, const GArray *pids, gboolean may_be_given)
{
    for (guint i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        PmStat stat;
        if (g_hash_table_contains(target_set->members, GINT_TO_POINTER(pid)) ||
            (!may_be_given && pm_pids_contain(pm_scope_own_pids(target_set->scope), pid)) ||
            !pm_stat_of_live(pid, &stat))
            continue;
        Member member = {.start_time = stat.start_time};
        g_hash_table_insert(target_set->members, GINT_TO_POINTER(pid),
                            g_memdup2(&member, sizeof member));
    }
}

PmTargetSet *pm_target_set_create(PmSampler *sampler, const PmScope *scope, int command)
{
    PmTargetSet *target_set = g_new(PmTargetSet, 1);
    *target_set = (PmTargetSet){
        .sampler = sampler,
        .scope = scope,
        .family = command != 0 ? pm_descendants_create(getpid()) : NULL,
        .members = g_hash_table_new_full(NULL, NULL, NULL, member_destroy),
        .pids = g_array_new(FALSE, FALSE, sizeof(int)),
    };
    if (pm_scope_own_pids(scope))
        enrol(target_set, scope->pids, TRUE);
    return target_set;
}

void pm_target_set_destroy(PmTargetSet *target_set)
{
    g_clear_pointer(&target_set->family, pm_descendants_destroy);
    g_hash_table_unref(target_set->members);
    g_array_unref(target_set->pids);
    g_free(target_set);
}

const GArray *pm_target_set_update(PmTargetSet *target_set)
{
    g_autoptr(GArray) found = NULL;
    if (target_set->family) {
        found = pm_descendants_newcomers(target_set->family);
    } else if ((target_set->scope->names || pm_scope_has_containers(target_set->scope)) &&
               pm_now() >= target_set->search_at) {
        target_set->search_at = pm_now() + SEARCH_EVERY;
        found = pm_scope_find(target_set->scope, NULL);
    }
    /* A PID that was given stands for the process that had it at the start. */
    if (found)
        enrol(target_set, found, FALSE);
    g_array_set_size(target_set->pids, 0);
    GHashTableIter members;
    g_hash_table_iter_init(&members, target_set->members);
    for (void *pid; g_hash_table_iter_next(&members, &pid, NULL);)
        g_array_append_val(target_set->pids, (int){GPOINTER_TO_INT(pid)});
    return target_set->family || target_set->pids->len > 0 ? target_set->pids : NULL;
}

gboolean pm_target_set_await_instant(PmTargetSet *target_set, PmPreemptDelay *delay, GError **error)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    GHashTableIter members;
    g_hash_table_iter_init(&members, target_set->members);
    for (Member *member; g_hash_table_iter_next(&members, NULL, (void **)&member);)
        if (member->target)
            g_ptr_array_add(targets, member->target);
    return pm_sampler_await_instant(target_set->sampler, targets, delay, error);
}

static gboolean reopen(PmTargetSet *target_set, int pid, Member *member, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(PmTarget) target = pm_target_open(target_set->sampler, pid, &problem);
    /* Checked after opening, so that a PID reused in between cannot slip through. */
    PmStat stat;
    if (!pm_stat_of_live(pid, &stat) || stat.start_time != member->start_time) {
        g_hash_table_remove(target_set->members, GINT_TO_POINTER(pid));
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", pid);
    }
    if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    member->target = g_steal_pointer(&target);
    return member->target != NULL;
}

PmCapture *pm_target_set_capture(PmTargetSet *target_set, int pid, gboolean with_heap,
                                 GError **error)
{
    Member *member = g_hash_table_lookup(target_set->members, GINT_TO_POINTER(pid));
    /* A look before the capture spares a wake that an exec since the last one would void. */
    if (member->target && !pm_target_is_current(member->target))
        g_clear_pointer(&member->target, pm_target_close);
    if (!member->target && !reopen(target_set, pid, member, error))
        return NULL;
    return pm_target_capture(member->target, with_heap, error);
}

PmTarget *pm_target_set_find(const PmTargetSet *target_set, int pid)
{
    const Member *member = g_hash_table_lookup(target_set->members, GINT_TO_POINTER(pid));
    return member ? member->target : NULL;
}
