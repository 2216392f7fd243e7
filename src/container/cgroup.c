#include "container/cgroup.h"

#include <string.h>

enum { ID_LENGTH = 64, LEAST_POD_UID = 32 };

void pm_cgroup_name_deinit(PmCgroupName *name)
{
    g_clear_pointer(&name->id, g_free);
    g_clear_pointer(&name->pod_uid, g_free);
}

gboolean pm_is_container_id(const char *text)
{
    return strlen(text) == ID_LENGTH && strspn(text, G_CSET_DIGITS "abcdef") == ID_LENGTH;
}

static gboolean strip_suffix(char *text, const char *suffix)
{
    if (!g_str_has_suffix(text, suffix))
        return FALSE;
    text[strlen(text) - strlen(suffix)] = '\0';
    return TRUE;
}

/* "pod<uid>", or under systemd "kubepods-burstable-pod<uid with underscores>.slice". */
static char *pod_uid_of(const char *part)
{
    const char *pod = g_strrstr(part, "pod");
    gsize length = pod ? strspn(pod + 3, G_CSET_DIGITS "abcdef-_") : 0;
    if (length < LEAST_POD_UID || (pod != part && pod[-1] != '-'))
        return NULL;
    return g_strdelimit(g_strndup(pod + 3, length), "_", '-');
}

static char *id_of(char *part, const char *parent)
{
    if (g_str_equal(parent, "lxc") || g_str_equal(parent, "lxc.payload") ||
        g_str_equal(parent, "runc"))
        return g_strdup(part);
    if (g_str_has_prefix(part, "lxc.payload."))
        return g_strdup(part + strlen("lxc.payload."));
    gboolean is_scope = strip_suffix(part, ".scope");
    if (is_scope && g_str_has_prefix(part, "runc-"))
        return g_strdup(part + strlen("runc-"));
    /* Bare, or after docker-, cri-containerd-, crio-, libpod- or nerdctl-. conmon is outside. */
    const char *dash = strrchr(part, '-'), *tail = dash ? dash + 1 : part;
    return pm_is_container_id(tail) && !strstr(part, "conmon") ? g_strdup(tail) : NULL;
}

/* "ID:CONTROLLERS:PATH" */
static const char *path_of(const char *line)
{
    const char *first = strchr(line, ':'), *second = first ? strchr(first + 1, ':') : NULL;
    return second ? second + 1 : "";
}

static void take(char **field, char *value)
{
    if (value) {
        g_free(*field);
        *field = value;
    }
}

void pm_cgroup_parse(const char *text, PmCgroupName *name)
{
    *name = (PmCgroupName){0};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && !name->id; line++) {
        g_auto(GStrv) parts = g_strsplit_set(path_of(*line), "/:", -1);
        /* Of nested containers, the innermost counts. */
        for (char **part = parts; *part; part++) {
            take(&name->pod_uid, pod_uid_of(*part));
            take(&name->id, **part ? id_of(*part, part > parts ? part[-1] : "") : NULL);
        }
    }
}

char *pm_cgroup_own_leaf(const char *text, const char *outside)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_auto(GStrv) others = g_strsplit(outside, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_strv_contains((const char *const *)others, *line))
            continue;
        strip_suffix(*line, "/init.scope"); /* where a systemd inside moves itself */
        const char *slash = strrchr(path_of(*line), '/');
        if (slash && slash[1] && slash[1] != '.' && !g_str_has_suffix(slash, ".scope") &&
            !g_str_has_suffix(slash, ".service") && !g_str_has_suffix(slash, ".slice"))
            return g_strdup(slash + 1);
    }
    return NULL;
}
