#include "container/labels.h"

#include "base/file.h"
#include "container/cgroup.h"
#include "container/membership.h"
#include "proc/root.h"
#include "profile/labels.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum { FILE_LIMIT = 1 << 20, MAX_GENERATIONS = 64 };

/* Takes `value`, which may be NULL. */
static void set(json_t *labels, const char *key, char *value)
{
    if (value && *g_strstrip(value))
        pm_labels_set(labels, key, value);
    g_free(value);
}

/* The first group of the first match, or NULL. */
static char *extract(const GString *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(regex, text->str, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static char *extract_from_file(const PmProcess *process, const char *path, const char *pattern)
{
    g_autoptr(GString) text = pm_root_read(process, path, FILE_LIMIT);
    return text ? extract(text, pattern) : NULL;
}

static char *variable(const PmProcess *process, const char *name)
{
    gboolean overwritten;
    return pm_process_getenv(process, name, &overwritten);
}

/* For an agent in a container of its own, which shares only the host's PIDs. */
static GString *read_on_host(const char *path)
{
    g_autoptr(PmProcess) init = pm_process_open(1, NULL);
    return init ? pm_root_read(init, path, FILE_LIMIT) : NULL;
}

char *pm_host_name(void)
{
    g_autofree char *ours = g_file_read_link("/proc/self/ns/uts", NULL),
                    *theirs = g_file_read_link("/proc/1/ns/uts", NULL);
    g_autoptr(GString) file =
        ours && theirs && !g_str_equal(ours, theirs) ? read_on_host("/etc/hostname") : NULL;
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    return extract(file, "^\\s*([^#\\s]\\S*)") ?: g_strdup(own);
}

static const char *option_value(const char *const *words, const char *option)
{
    while (*words && !g_str_equal(*words, option))
        words++;
    return *words ? words[1] : NULL;
}

/* Podman tells an unprivileged container nothing, but its monitor has the name as an argument. */
static char *name_from_conmon(const PmProcess *process, const char *id)
{
    PmStat stat = process->stat;
    for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
        int ancestor = stat.parent;
        if (!pm_stat_of_live(ancestor, &stat))
            break;
        g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", ancestor);
        g_autoptr(GString) cmdline =
            g_str_equal(stat.name, "conmon") ? pm_read_file_at(AT_FDCWD, path, FILE_LIMIT) : NULL;
        g_autofree const char **words = pm_cmdline_words(cmdline);
        const char *its_id = option_value(words, "-c");
        /* Without a cgroup, a rootless container goes by another ID. */
        if (its_id && (!id || !pm_is_container_id(id) || g_str_equal(its_id, id)))
            return g_strdup(option_value(words, "-n"));
    }
    return NULL;
}

static void add_docker_labels(const char *id, json_t *labels)
{
    g_autofree char *path = g_strdup_printf("/var/lib/docker/containers/%s/config.v2.json", id);
    g_autoptr(GString) text = pm_read_file_at(AT_FDCWD, path, FILE_LIMIT) ?: read_on_host(path);
    g_autoptr(json_t) config = text ? json_loads(text->str, 0, NULL) : NULL;
    const char *name = pm_json_text(config, "Name");
    json_t *own = json_object_get(json_object_get(config, "Config"), "Labels");
    set(labels, "container_name", name ? g_strdup(name + (*name == '/')) : NULL);
    set(labels, "service", g_strdup(pm_json_text(own, "com.docker.compose.service")));
}

/* The kubelet mounts files from a directory that is named after the container. */
static void add_pod_labels(const PmProcess *process, const GString *mounts, char *uid,
                           json_t *labels)
{
    g_autofree char *name = extract(mounts, "/pods/[0-9a-f-]{32,}/containers/([^/ ]+)/");
    if (!name && !uid)
        return;
    set(labels, "container_name", g_strdup(name));
    set(labels, "service", g_strdup(name));
    set(labels, "pod", g_strdup(uid));
    /* On the host's network, that is the node's name. An image may set $HOSTNAME to anything. */
    g_autofree char *shares = extract_from_file(
        process, "/etc/hosts", "^# Kubernetes-managed hosts file \\((host network)");
    if (!shares)
        set(labels, "pod", extract_from_file(process, "/etc/hostname", "^(\\S+)"));
    set(labels, "namespace",
        extract_from_file(process, "/var/run/secrets/kubernetes.io/serviceaccount/namespace",
                          "^(\\S+)"));
}

static void add_runtime_labels(const PmProcess *process, const char *id, json_t *labels)
{
    g_autoptr(GString) cgroups = pm_process_read_file(process, "cgroup");
    g_autoptr(GString) mounts = pm_process_read_file(process, "mountinfo");
    /* From inside a cgroup namespace, only the source of /etc/hostname gives the ID away. */
    g_autofree char *known =
        id ? g_strdup(id) : extract(mounts, "containers/([0-9a-f]{64})/(?:userdata/)?hostname ");
    set(labels, "container", g_strdup(known));
    if (known && pm_is_container_id(known))
        add_docker_labels(known, labels);
    set(labels, "container_name",
        extract_from_file(process, "/run/.containerenv", "^name=\"(.*)\""));
    set(labels, "container_name", name_from_conmon(process, known));
    g_auto(PmCgroupName) name = {0};
    pm_cgroup_parse(cgroups ? cgroups->str : "", &name);
    add_pod_labels(process, mounts, name.pod_uid, labels);
}

void pm_container_add_labels(const PmProcess *process, json_t *labels)
{
    g_autoptr(PmMembership) membership = pm_membership_create();
    const char *id = pm_membership_of(membership, process->reader);
    if (id || pm_in_container())
        add_runtime_labels(process, id ? id : pm_membership_own(membership), labels);
    if (id)
        set(labels, "container_pid", g_strdup_printf("%d", pm_inner_id(process->pid)));
    set(labels, "service", variable(process, "OTEL_SERVICE_NAME"));
}
