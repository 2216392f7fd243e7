/* The verbs of pmprof-heap that ask the object graph. */
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/progress.h"
#include "cli/heap.h"
#include "heap/census/block_types.h"
#include "heap/census/census.h"
#include "heap/census/holders.h"
#include "heap/census/inspect.h"
#include "heap/census/type_totals.h"
#include "heap/trace/block_origins.h"
#include "render/text/block_origins.h"
#include "render/text/census.h"
#include "runtime/runtime.h"

#include <string.h>

typedef struct {
    PmHeapTarget *target;
    PmGraph *graph;
    gint64 began;
} Census;

static void census_deinit(Census *census)
{
    g_clear_pointer(&census->graph, pm_graph_destroy);
    g_clear_pointer(&census->target, pm_heap_target_close);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Census, census_deinit)

static gboolean take(const PmHeapSettings *settings, guint flags, Census *census, GError **error)
{
    census->began = pm_now();
    return (census->target = pm_heap_open_target(settings, error)) &&
           (census->graph =
                pm_census_take(census->target, settings->sampler.gdb.pause_limit,
                               flags | (settings->is_native ? PM_CENSUS_NATIVE : 0), error));
}

/* Takes `answer`. */
static json_t *document_of(const Census *census, json_t *answer)
{
    pm_progress_clear();
    g_autofree char *program = g_utf8_make_valid(census->target->process->program, -1);
    const char *runtime = pm_runtime_of(census->target->space)->type->id;
    json_t *document = json_pack(
        "{si si ss ss so?}", "version", 1, "pid", census->target->process->pid, "program", program,
        "heap", census->graph->source->is_managed ? runtime : "malloc", "pause_us",
        census->target->core ? NULL : json_integer(pm_microseconds(census->graph->pause)));
    json_object_update_new(document, answer);
    return document;
}

static gboolean report(const PmHeapSettings *settings, const Census *census, json_t *answer,
                       PmCensusWriter write_text, GError **error)
{
    g_autoptr(json_t) document = document_of(census, answer);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(PmBlockOrigins) origins =
        pm_block_origins_find(census->target->space, census->graph, document, census->began);
    if (settings->output.format == PM_FORMAT_JSON) {
        pm_json_append_pretty(out, document);
    } else {
        write_text(out, document, settings->top);
        if (origins)
            pm_block_origins_write_text(out, origins->groups, settings->top);
    }
    return pm_output_write(&settings->output, out, error);
}

gboolean pm_heap_types(PmHeapSettings *settings, GError **error)
{
    g_auto(Census) census = {0};
    return take(settings, PM_CENSUS_NO_ROOTS, &census, error) &&
           report(settings, &census, pm_type_totals_types(census.graph), pm_census_write_types,
                  error);
}

gboolean pm_heap_leaks(PmHeapSettings *settings, GError **error)
{
    g_auto(Census) census = {0};
    if (!take(settings, PM_CENSUS_NATIVE, &census, error))
        return FALSE;
    const PmRuntimeType *runtime = pm_runtime_of(census.target->space)->type;
    if (!settings->is_native && runtime->take_census)
        pm_log("'leaks' examines only the malloc heap, since %s collects the managed objects "
               "that nothing holds.\nFor a managed leak, see 'types' and then 'why TYPE'. For "
               "these blocks, give the other verbs --native.",
               runtime->name);
    return report(settings, &census, pm_type_totals_leaks(census.graph), pm_census_write_leaks,
                  error);
}

/* There can be millions, so the document is never whole in memory. */
static gboolean stream_objects(const PmOutput *output, const Census *census, json_t *answer,
                               const GArray *objects, GError **error)
{
    enum { PIECE = 1 << 16 };
    g_autoptr(GString) out = g_string_new(NULL);
    pm_json_open_object(out, document_of(census, answer));
    g_string_append(out, ", \"objects\": [");
    pm_autofd int fd = pm_output_open(output, error);
    for (guint i = 0; fd >= 0 && i < objects->len; i++) {
        g_autoptr(json_t) object =
            pm_inspect_object(census->graph, g_array_index(objects, guint, i));
        pm_json_append_line(g_string_append(out, i > 0 ? ",\n" : "\n"), object);
        if (out->len < PIECE)
            continue;
        if (!pm_output_append(output, fd, out, error))
            return FALSE;
        g_string_truncate(out, 0);
    }
    return fd >= 0 && pm_output_append(output, fd, g_string_append(out, "\n]}\n"), error) &&
           pm_output_close(output, &fd, error);
}

static gboolean find_type(const PmGraph *graph, const char *text, guint *type, GError **error)
{
    g_autofree char *name = pm_block_type_for(graph, text);
    return pm_type_totals_find_type(graph, name, type, error);
}

gboolean pm_heap_list(PmHeapSettings *settings, GError **error)
{
    g_auto(Census) census = {0};
    if (!take(settings, PM_CENSUS_NO_ROOTS, &census, error))
        return FALSE;
    const PmGraph *graph = census.graph;
    guint type;
    if (!find_type(graph, settings->arguments[0], &type, error))
        return FALSE;
    g_autoptr(GArray) objects = pm_type_totals_instances(graph, type);
    const guint *numbers = (const guint *)objects->data;
    json_int_t bytes = 0;
    for (guint i = 0; i < objects->len; i++)
        bytes += (json_int_t)pm_graph_object(graph, numbers[i])->size;
    json_t *answer = json_pack("{ss sI sI}", "type", pm_graph_type_of(graph, numbers[0]), "count",
                               (json_int_t)objects->len, "bytes", bytes);
    if (settings->output.format == PM_FORMAT_JSON)
        return stream_objects(&settings->output, &census, answer, objects, error);
    json_t *first = json_array();
    for (guint i = 0; i < MIN(objects->len, settings->top); i++)
        json_array_append_new(first, pm_inspect_object(graph, numbers[i]));
    json_object_set_new(answer, "objects", first);
    return report(settings, &census, answer, pm_census_write_list, error);
}

static gboolean has_hex_prefix(const char *text)
{
    return g_ascii_strncasecmp(text, "0x", 2) == 0;
}

static gboolean parse_address(const char *text, guint64 *address, GError **error)
{
    return g_ascii_string_to_unsigned(text + (has_hex_prefix(text) ? 2 : 0), 16, 0, G_MAXUINT64,
                                      address, NULL) ||
           pm_fail(error, PM_ERROR_USAGE,
                   "'%s' is not a hexadecimal address; 'list TYPE' gives some", text);
}

static gboolean find_object(const PmGraph *graph, guint64 address, guint *object, GError **error)
{
    if ((*object = pm_graph_find(graph, address)) != PM_NO_OBJECT)
        return TRUE;
    if (graph->source->is_managed)
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "no managed object holds 0x%lx: it has been moved or collected, or is not "
                       "in the managed heap.\n"
                       "Fix: take a new address from 'list', or give --native for malloc's blocks.",
                       address);
    return pm_fail(error, PM_ERROR_NOT_FOUND,
                   "no block in use holds 0x%lx: it has been freed, or is not from malloc",
                   address);
}

gboolean pm_heap_show(PmHeapSettings *settings, GError **error)
{
    g_auto(Census) census = {0};
    guint64 address;
    guint object;
    return parse_address(settings->arguments[0], &address, error) &&
           take(settings, 0, &census, error) &&
           find_object(census.graph, address, &object, error) &&
           report(settings, &census, pm_inspect_show(census.graph, object), pm_census_write_show,
                  error);
}

/* "Face" and "120" read as addresses too, so without "0x" the heap decides. */
static gboolean means_address(const PmGraph *graph, const char *text, guint64 *address)
{
    enum { LONGEST_SIZE = 10 };
    if (!parse_address(text, address, NULL) || g_hash_table_contains(graph->type_numbers, text))
        return FALSE;
    gboolean is_size = text[strspn(text, "0123456789")] == '\0' && strlen(text) <= LONGEST_SIZE;
    return pm_graph_find(graph, *address) != PM_NO_OBJECT || (g_ascii_isdigit(*text) && !is_size);
}

gboolean pm_heap_why(PmHeapSettings *settings, GError **error)
{
    const char *text = settings->arguments[0];
    g_auto(Census) census = {0};
    guint64 address;
    if ((has_hex_prefix(text) && !parse_address(text, &address, error)) ||
        !take(settings, 0, &census, error))
        return FALSE;
    const PmGraph *graph = census.graph;
    guint found;
    if (means_address(graph, text, &address))
        return find_object(graph, address, &found, error) &&
               report(settings, &census, pm_inspect_why(graph, found), pm_census_write_why, error);
    return find_type(graph, text, &found, error) &&
           report(settings, &census, pm_holders_of(graph, found), pm_census_write_holders, error);
}
