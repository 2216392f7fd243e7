/* What the cgroup paths of a process say about its container. Versions 1 and 2 are read alike. */
#pragma once

#include <glib.h>

typedef struct {
    char *id;      /* NULL unless a path follows the naming of a known runtime */
    char *pod_uid; /* NULL outside Kubernetes */
} PmCgroupName;

void pm_cgroup_name_deinit(PmCgroupName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmCgroupName, pm_cgroup_name_deinit)

/* `text` is the content of /proc/PID/cgroup. */
void pm_cgroup_parse(const char *text, PmCgroupName *name);

/* Plain runc names a cgroup after the container: the last part of a path that `outside` lacks. */
char *pm_cgroup_own_leaf(const char *text, const char *outside);

/* Whether `text` is the 64 hexadecimal digits that most runtimes use as an ID. */
gboolean pm_is_container_id(const char *text);
