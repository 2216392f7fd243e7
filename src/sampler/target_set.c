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

struct PmRoster {
    PmSampler *sampler;
    const PmScope *scope;
    PmFamily *family;
    GHashTable *members; /* by PID */
    GArray *pids;
    gint64 search_at;
};

static void member_destroy(void *data)
{
    g_autofree Member *member = data;
    g_clear_pointer(&member->target, pm_target_close);
}

static void enrol(PmRoster *roster, const GArray *pids, gboolean may_be_given)
{
    for (guint i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        PmStat stat;
        if (g_hash_table_contains(roster->members, GINT_TO_POINTER(pid)) ||
            (!may_be_given && pm_pids_contain(pm_scope_own_pids(roster->scope), pid)) ||
            !pm_stat_of_live(pid, &stat))
            continue;
        Member member = {.start_time = stat.start_time};
        g_hash_table_insert(roster->members, GINT_TO_POINTER(pid),
                            g_memdup2(&member, sizeof member));
    }
}

PmRoster *pm_roster_create(PmSampler *sampler, const PmScope *scope, int command)
{
    PmRoster *roster = g_new(PmRoster, 1);
    *roster = (PmRoster){
        .sampler = sampler,
        .scope = scope,
        .family = command != 0 ? pm_family_create(getpid()) : NULL,
        .members = g_hash_table_new_full(NULL, NULL, NULL, member_destroy),
        .pids = g_array_new(FALSE, FALSE, sizeof(int)),
    };
    if (pm_scope_own_pids(scope))
        enrol(roster, scope->pids, TRUE);
    return roster;
}

void pm_roster_destroy(PmRoster *roster)
{
    g_clear_pointer(&roster->family, pm_family_destroy);
    g_hash_table_unref(roster->members);
    g_array_unref(roster->pids);
    g_free(roster);
}

gboolean pm_roster_update(PmRoster *roster)
{
    g_autoptr(GArray) found = NULL;
    if (roster->family) {
        found = pm_family_newcomers(roster->family);
    } else if ((roster->scope->names || pm_scope_has_containers(roster->scope)) &&
               pm_now() >= roster->search_at) {
        roster->search_at = pm_now() + SEARCH_EVERY;
        found = pm_scope_find(roster->scope, NULL);
    }
    /* A PID that was given stands for the process that had it at the start. */
    if (found)
        enrol(roster, found, FALSE);
    g_array_set_size(roster->pids, 0);
    GHashTableIter members;
    g_hash_table_iter_init(&members, roster->members);
    for (void *pid; g_hash_table_iter_next(&members, &pid, NULL);)
        g_array_append_val(roster->pids, (int){GPOINTER_TO_INT(pid)});
    return roster->family || roster->pids->len > 0;
}

gboolean pm_roster_await_instant(PmRoster *roster, PmPreemptDelay *delay, GError **error)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    GHashTableIter members;
    g_hash_table_iter_init(&members, roster->members);
    for (Member *member; g_hash_table_iter_next(&members, NULL, (void **)&member);)
        if (member->target)
            g_ptr_array_add(targets, member->target);
    return pm_sampler_await_instant(roster->sampler, targets, delay, error);
}

const GArray *pm_roster_pids(const PmRoster *roster)
{
    return roster->pids;
}

static gboolean reopen(PmRoster *roster, int pid, Member *member, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(PmTarget) target = pm_target_open(roster->sampler, pid, &problem);
    /* Checked after opening, so that a PID reused in between cannot slip through. */
    PmStat stat;
    if (!pm_stat_of_live(pid, &stat) || stat.start_time != member->start_time) {
        g_hash_table_remove(roster->members, GINT_TO_POINTER(pid));
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", pid);
    }
    if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    member->target = g_steal_pointer(&target);
    return member->target != NULL;
}

PmCapture *pm_roster_capture(PmRoster *roster, int pid, gboolean with_heap, GError **error)
{
    Member *member = g_hash_table_lookup(roster->members, GINT_TO_POINTER(pid));
    /* A look before the capture spares a wake that an exec since the last one would void. */
    if (member->target && !pm_target_is_current(member->target))
        g_clear_pointer(&member->target, pm_target_close);
    if (!member->target && !reopen(roster, pid, member, error))
        return NULL;
    return pm_target_capture(member->target, with_heap, error);
}
