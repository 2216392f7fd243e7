#include "tags/tag_reader.h"

#include "base/log.h"
#include "capture/thread_pointer.h"
#include "profile/experiments.h"

#include <string.h>

enum { SEARCH_BYTES_PER_PASS = 256 << 20 };

struct PmTagReader {
    PmDescriptorSearch search;
    guint count;
    PmTagVariable *variables;
    PmValue *staged; /* one for each */
    gboolean has_locals;
    gboolean lacks_pointer; /* of the staged thread */
    char *globals;          /* a set, as of the start of the pass; or NULL */
};

PmTagReader *pm_tag_reader_create(const PmProcess *process)
{
    PmTagReader *reader = g_new0(PmTagReader, 1);
    reader->search.process = process;
    return reader;
}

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
    reader->has_locals = FALSE;
    for (guint i = 0; i < reader->count; i++) {
        reader->variables[i] = all[i];
        reader->staged[i] = (PmValue){0}; /* takes the page faults outside any stop */
        reader->has_locals |= is_local(&all[i]);
    }
    return TRUE;
}

gboolean pm_tag_reader_is_empty(const PmTagReader *reader)
{
    return reader->count == 0;
}

void pm_tag_reader_stage(PmTagReader *reader, guint64 thread_pointer)
{
    const PmMemory *memory = &reader->search.process->memory;
    reader->lacks_pointer = reader->has_locals && thread_pointer == 0;
    for (guint i = 0; i < reader->count; i++) {
        const PmTagVariable *variable = &reader->variables[i];
        pm_value_read(memory, pm_place_address(&variable->place, memory, thread_pointer),
                      variable->type, &reader->staged[i]);
    }
}

void pm_tag_reader_stage_resting(PmTagReader *reader, PmThread *thread)
{
    guint64 sp = thread->registers.value[pm_arch.sp], pointer = 0;
    if (reader->has_locals)
        pointer = pm_descriptor_find(&reader->search, thread->tid, sp, &thread->descriptor);
    pm_tag_reader_stage(reader, pointer);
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
                        reader->search.process->pid, error->message);
    }
}

void pm_tag_reader_begin_pass(PmTagReader *reader, const PmMaps *maps)
{
    reader->search.maps = maps;
    reader->search.budget = SEARCH_BYTES_PER_PASS;
    pm_tag_reader_stage(reader, 0);
    collect(reader, FALSE, &reader->globals);
}

void pm_tag_reader_commit(const PmTagReader *reader, PmThread *thread)
{
    if (reader->lacks_pointer)
        pm_log_once("process %d has a thread whose thread-locals cannot be found, so its samples "
                    "get no experiment from them; was it made without pthread_create?",
                    reader->search.process->pid);
    collect(reader, TRUE, &thread->local_experiments);
    collect(reader, FALSE, &thread->global_experiments);
}

void pm_tag_reader_renew(const PmTagReader *reader, PmThread *thread)
{
    g_free(thread->global_experiments);
    thread->global_experiments = g_strdup(reader->globals);
}
