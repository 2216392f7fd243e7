#include "container/membership.h"

#include "base/file.h"
#include "container/cgroup.h"
#include "proc/stat.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_LIMIT = 1 << 16, MAX_GENERATIONS = 1024 };

struct PmMembership {
    ino_t pid_namespace, mount_namespace;
    ino_t host_mount_namespace; /* PID 1's: pmprof may be a service or a container itself */
    PmCgroupName own;
    GHashTable *ids; /* by PID; NULL values are the host's */
};

static ino_t namespace_of(int pid, const char *kind)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/%s", pid, kind);
    struct stat link;
    return stat(path, &link) == 0 ? link.st_ino : 0;
}

static char *read_text(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    GString *text = pm_read_file_at(AT_FDCWD, path, FILE_LIMIT);
    return text ? g_string_free(text, FALSE) : g_strdup("");
}

PmMembership *pm_membership_create(void)
{
    PmMembership *membership = g_new(PmMembership, 1);
    *membership = (PmMembership){namespace_of(getpid(), "pid"), namespace_of(getpid(), "mnt"),
                                 namespace_of(1, "mnt"),
                                 .ids = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autofree char *cgroups = read_text(getpid(), "cgroup");
    pm_cgroup_parse(cgroups, &membership->own);
    return membership;
}

void pm_membership_destroy(PmMembership *membership)
{
    pm_cgroup_name_deinit(&membership->own);
    g_hash_table_unref(membership->ids);
    g_free(membership);
}

const char *pm_membership_own(const PmMembership *membership)
{
    return membership->own.id;
}

/* A rootless container may have no cgroup, but "runc run ID" is then often its parent. */
static char *id_from_launcher(int launcher)
{
    PmStat stat;
    if (!pm_stat_of_live(launcher, &stat) ||
        !g_strv_contains((const char *[]){"runc", "crun", NULL}, stat.name))
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", launcher);
    g_autoptr(GString) words = pm_read_file_at(AT_FDCWD, path, FILE_LIMIT);
    const char *last = words && words->len > 1 ? memrchr(words->str, 0, words->len - 1) : NULL;
    return last && memmem(words->str, words->len, "\0run", sizeof "\0run") ? g_strdup(last + 1)
                                                                           : NULL;
}

static gboolean has_own_mounts(const PmMembership *membership, int pid)
{
    ino_t mounts = namespace_of(pid, "mnt");
    return mounts != membership->mount_namespace && mounts != membership->host_mount_namespace;
}

static const char *identify(PmMembership *membership, int pid, int generations);

static char *work_out(PmMembership *membership, int pid, int generations)
{
    g_autofree char *cgroups = read_text(pid, "cgroup");
    g_auto(PmCgroupName) name = {0};
    pm_cgroup_parse(cgroups, &name);
    if (name.id && g_strcmp0(name.id, membership->own.id) != 0)
        return g_steal_pointer(&name.id);

    ino_t pid_namespace = namespace_of(pid, "pid");
    PmStat stat;
    if (pid_namespace == 0 || pid_namespace == membership->pid_namespace ||
        !has_own_mounts(membership, pid) || !pm_stat_of_live(pid, &stat))
        return NULL;
    const char *parents =
        generations < MAX_GENERATIONS ? identify(membership, stat.parent, generations + 1) : NULL;
    if (parents)
        return g_strdup(parents);
    g_autofree char *outside = read_text(stat.parent, "cgroup");
    char *id = pm_cgroup_own_leaf(cgroups, outside);
    if (!id)
        id = id_from_launcher(stat.parent);
    return id ? id : g_strdup_printf("pidns-%lu", pid_namespace);
}

static const char *identify(PmMembership *membership, int pid, int generations)
{
    void *id;
    if (!g_hash_table_lookup_extended(membership->ids, GINT_TO_POINTER(pid), NULL, &id)) {
        id = work_out(membership, pid, generations);
        g_hash_table_insert(membership->ids, GINT_TO_POINTER(pid), id);
    }
    return id;
}

const char *pm_membership_of(PmMembership *membership, int pid)
{
    return identify(membership, pid, 0);
}

gboolean pm_in_container(void)
{
    const ino_t host_pid_namespace = 0xEFFFFFFC; /* fixed by the kernel */
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != host_pid_namespace;
}
