#include "tags/tag_reader.h"

#include "base/log.h"
#include "profile/experiments.h"

#include <string.h>

struct PmTagReader {
    PmStager stager;
    const PmProcess *process;
    guint count;
    PmTagVariable *variables;
    PmValue *staged;        /* one for each */
    gboolean lacks_pointer; /* of the staged thread */
    char *globals;          /* a set, as of the start of the pass; or NULL */
};

void pm_tag_reader_destroy(PmTagReader *reader)
{
    g_free(reader->variables);
    g_free(reader->staged);
    g_free(reader->globals);
    g_free(reader);
}

static gboolean is_local(const PmTagVariable *variable)
{
    return variable->place.kind != PM_PLACE_GLOBAL;
}

gboolean pm_tag_reader_set(PmTagReader *reader, const GArray *variables)
{
    const PmTagVariable *all = (const PmTagVariable *)variables->data;
    gboolean is_same = variables->len == reader->count;
    for (guint i = 0; is_same && i < reader->count; i++)
        is_same = all[i].name == reader->variables[i].name &&
                  memcmp(&all[i].type, &reader->variables[i].type, sizeof all[i].type) == 0 &&
                  pm_place_equal(&all[i].place, &reader->variables[i].place);
    if (is_same)
        return FALSE;
    reader->count = variables->len;
    reader->variables = g_renew(PmTagVariable, reader->variables, reader->count);
    reader->staged = g_renew(PmValue, reader->staged, reader->count);
    reader->stager.needs_thread_pointer = FALSE;
    for (guint i = 0; i < reader->count; i++) {
        reader->variables[i] = all[i];
        reader->staged[i] = (PmValue){0}; /* takes the page faults outside any stop */
        reader->stager.needs_thread_pointer |= is_local(&all[i]);
    }
    return TRUE;
}

static void stage(PmStager *stager, const PmStagedThread *thread)
{
    PmTagReader *reader = (PmTagReader *)stager;
    guint64 pointer = thread->thread_pointer;
    const PmMemory *memory = &reader->process->memory;
    reader->lacks_pointer = stager->needs_thread_pointer && pointer == 0;
    for (guint i = 0; i < reader->count; i++) {
        const PmTagVariable *variable = &reader->variables[i];
        pm_value_read(memory, pm_place_address(&variable->place, memory, pointer), variable->type,
                      &reader->staged[i]);
    }
}

static void collect(const PmTagReader *reader, gboolean locals, char **set)
{
    g_clear_pointer(set, g_free);
    for (guint i = 0; i < reader->count; i++) {
        const PmTagVariable *variable = &reader->variables[i];
        if (is_local(variable) != locals)
            continue;
        g_autoptr(GError) error = NULL;
        g_autofree char *list = pm_value_text(&reader->staged[i], variable->type, &error);
        if (list)
            pm_experiments_add(set, list, &error);
        if (error)
            pm_log_once("ignoring a value of %s in process %d: %s", variable->name,
                        reader->process->pid, error->message);
    }
}

static void begin_pass(PmStager *stager)
{
    PmTagReader *reader = (PmTagReader *)stager;
    stage(stager, &(PmStagedThread){0});
    collect(reader, FALSE, &reader->globals);
}

static void commit(PmStager *stager, PmThread *thread)
{
    const PmTagReader *reader = (const PmTagReader *)stager;
    if (reader->lacks_pointer)
        pm_log_once("process %d has a thread whose thread-locals cannot be found, so its samples "
                    "get no experiment from them; was it made without pthread_create?",
                    reader->process->pid);
    collect(reader, TRUE, &thread->local_experiments);
    collect(reader, FALSE, &thread->global_experiments);
}

static void renew(PmStager *stager, PmThread *thread)
{
    g_free(thread->global_experiments);
    thread->global_experiments = g_strdup(((const PmTagReader *)stager)->globals);
}

PmTagReader *pm_tag_reader_create(const PmProcess *process)
{
    PmTagReader *reader = g_new(PmTagReader, 1);
    *reader = (PmTagReader){{stage, commit, begin_pass, renew}, process};
    return reader;
}

PmStager *pm_tag_reader_stager(PmTagReader *reader)
{
    return &reader->stager;
}
