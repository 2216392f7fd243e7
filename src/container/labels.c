#include "container/labels.h"

#include "container/cgroup.h"
#include "container/membership.h"
#include "proc/root.h"
#include "profile/labels.h"

enum { FILE_LIMIT = 1 << 20 };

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

static void add_docker_labels(const char *id, json_t *labels)
{
    g_autofree char *path = g_strdup_printf("/var/lib/docker/containers/%s/config.v2.json", id);
    g_autoptr(json_t) config = json_load_file(path, 0, NULL);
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
    set(labels, "pod", extract_from_file(process, "/etc/hostname", "^(\\S+)"));
    set(labels, "pod", variable(process, "HOSTNAME"));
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
