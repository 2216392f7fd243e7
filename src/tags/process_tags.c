#include "tags/process_tags.h"

#include "base/error.h"
#include "base/file.h"
#include "base/input.h"
#include "base/log.h"
#include "base/text.h"
#include "container/labels.h"
#include "container/service_name.h"
#include "proc/root.h"
#include "profile/experiments.h"
#include "profile/labels.h"
#include "tags/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MAX_FILE = 65536 };

static PmId origin_id(const PmProcess *process, const json_t *labels)
{
    g_autoptr(GString) boot =
        pm_read_file_at(AT_FDCWD, "/proc/sys/kernel/random/boot_id", MAX_FILE);
    g_autofree char *pid_namespace = g_file_read_link("/proc/self/ns/pid", NULL);
    g_autoptr(GString) label_text = pm_json_compact(labels);
    GChecksum *fields = pm_id_begin();
    pm_id_add_text(fields, boot ? boot->str : NULL);
    pm_id_add_text(fields, pid_namespace);
    pm_id_add_number(fields, process->pid);
    pm_id_add_number(fields, (gint64)process->stat.start_time);
    pm_id_add_text(fields, process->program);
    pm_id_add_text(fields, label_text->str);
    return pm_id_finish(fields);
}

PmOrigin *pm_tags_origin(const PmSamplerSettings *settings, const PmProcess *process)
{
    g_autofree char *host = pm_host_name();
    g_autofree char *service = pm_service_of(process);
    g_autofree char *pid = g_strdup_printf("%d", process->pid);
    g_autoptr(json_t) labels = json_object();
    pm_labels_set(labels, "host", host);
    pm_labels_set(labels, "service", service);
    pm_labels_set(labels, "pid", pid);
    pm_container_add_labels(process, labels);
    json_object_update(labels, settings->labels);
    return pm_origin_create(origin_id(process, labels), process->pid, process->program, labels);
}

char *pm_tags_fixed_experiments(const PmSamplerSettings *settings, PmSpace *space)
{
    char *set = g_strdup(settings->experiments ? settings->experiments : "");
    char *usual[] = {"PMPROF_EXPERIMENT", NULL};
    for (char **name = settings->experiment_envs ? settings->experiment_envs : usual; *name;
         name++) {
        g_autofree char *value = pm_environment_get(space, *name);
        g_autoptr(GError) error = NULL;
        if (value && !pm_experiments_add(&set, value, &error))
            pm_log_once("ignoring %s of process %d: %s", *name, pm_space_process(space)->pid,
                        error->message);
    }
    return set;
}

static gboolean add_from_file(const PmProcess *process, const char *path, char **set,
                              GError **error)
{
    g_autoptr(GString) content = pm_root_read(process, path, MAX_FILE);
    if (!content && errno == EINVAL)
        return pm_fail(error, PM_ERROR_INVALID, "it is not a regular file");
    if (!content)
        return pm_input_fail("it", MAX_FILE, error);
    char *cursor = pm_text_of_file(content, error);
    if (!cursor)
        return FALSE;
    g_autoptr(GString) list = g_string_new(NULL);
    for (char *line; (line = pm_text_next_line(&cursor));)
        if (*g_strchug(line) != '#')
            g_string_append_printf(list, "%s,", line);
    return pm_experiments_add(set, list->str, error);
}

void pm_tags_add_from_files(const PmSamplerSettings *settings, const PmProcess *process, char **set)
{
    for (char **path = settings->experiment_files; path && *path; path++) {
        g_autoptr(GError) error = NULL;
        if (!add_from_file(process, *path, set, &error))
            pm_log_once("no experiment from %s in the root of process %d: %s", *path, process->pid,
                        error->message);
    }
}
