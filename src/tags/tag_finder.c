#include "tags/tag_finder.h"

#include "base/error.h"
#include "base/log.h"
#include "tags/tag_mark.h"
#include "tags/variable_places.h"

#include <string.h>

typedef struct {
    char *name;
    PmValueKind kind;
    gboolean is_defined;    /* though it may be of no use */
    gboolean is_in_program; /* then libraries are not searched */
} Wanted;

typedef struct {
    const char *name;
    PmValueType type;
    PmVariableSite site;
} Found;

/* An executable mapping that has been searched. */
typedef struct {
    guint64 inode;
    GArray *found;
    guint64 requests_pointer;
    guint seen_at;
} Searched;

struct PmTagFinder {
    PmSpace *space;
    Wanted wanted[PM_MAX_VARIABLE_OPTIONS];
    guint wanted_count;
    GHashTable *searched; /* by the start */
    guint updates;
    PmLoader loader;
    GArray *variables;
    GArray *requests_pointers;
};

static const struct {
    const char *name;
    PmValueKind kind;
} types[] = {
    {"int", PM_VALUE_SIGNED},    {"uint", PM_VALUE_UNSIGNED}, {"unsigned", PM_VALUE_UNSIGNED},
    {"chars", PM_VALUE_CHARS},   {"char[]", PM_VALUE_CHARS},  {"pointer", PM_VALUE_POINTER},
    {"char*", PM_VALUE_POINTER}, {"string", PM_VALUE_STRING}, {"std::string", PM_VALUE_STRING},
};

char *pm_variable_option_parse(const char *text, PmValueKind *kind, GError **error)
{
    const char *name = g_str_has_prefix(text, "::") ? text + 2 : text, *end = strchrnul(name, ':');
    while (g_str_has_prefix(end, "::"))
        end = strchrnul(end + 2, ':');
    *kind = PM_VALUE_UNKNOWN;
    for (gsize i = 0; *end && i < G_N_ELEMENTS(types); i++)
        if (g_ascii_strcasecmp(end + 1, types[i].name) == 0)
            *kind = types[i].kind;
    if (end == name || end[-1] == ':')
        pm_fail(error, PM_ERROR_USAGE, "the symbol is empty");
    else if (*end && *kind == PM_VALUE_UNKNOWN)
        pm_fail(error, PM_ERROR_USAGE, "'%s' is not a type; give " PM_VARIABLE_TYPES, end + 1);
    else
        return g_strndup(name, (gsize)(end - name));
    return NULL;
}

static void searched_destroy(void *data)
{
    Searched *searched = data;
    g_array_unref(searched->found);
    g_free(searched);
}

PmTagFinder *pm_tag_finder_create(PmSpace *space, char **options)
{
    PmTagFinder *finder = g_new0(PmTagFinder, 1);
    finder->space = space;
    finder->searched = g_hash_table_new_full(NULL, NULL, NULL, searched_destroy);
    finder->variables = g_array_new(FALSE, FALSE, sizeof(PmTagVariable));
    finder->requests_pointers = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (; options && *options; options++) {
        Wanted *wanted = &finder->wanted[finder->wanted_count++];
        wanted->name = pm_variable_option_parse(*options, &wanted->kind, NULL);
    }
    return finder;
}

void pm_tag_finder_destroy(PmTagFinder *finder)
{
    for (guint i = 0; i < finder->wanted_count; i++)
        g_free(finder->wanted[i].name);
    g_hash_table_unref(finder->searched);
    g_array_unref(finder->variables);
    g_array_unref(finder->requests_pointers);
    g_free(finder);
}

static void complain(const PmTagFinder *finder, const char *name, const char *why)
{
    pm_log_once("no experiment from %s in process %d: %s", name,
                pm_space_process(finder->space)->pid, why);
}

static gboolean settle_type(const Wanted *wanted, const PmBinary *binary,
                            const PmVariable *variable, PmValueType *type, GError **error)
{
    *type = (PmValueType){wanted->kind, (guint)MIN(variable->size, G_MAXUINT)};
    if (wanted->kind != PM_VALUE_UNKNOWN)
        return pm_value_type_is_valid(*type) ||
               pm_fail(error, PM_ERROR_FAILED,
                       "it has %u bytes, which the given type cannot have.\n"
                       "Fix: give another: " PM_VARIABLE_TYPES ".",
                       type->size);
    if (!pm_variable_type(binary, variable, type))
        return pm_fail(error, PM_ERROR_FAILED,
                       "no debug information gives its type.\n"
                       "Fix: give it as %s:TYPE, with " PM_VARIABLE_TYPES ".",
                       wanted->name);
    return pm_value_type_is_valid(*type) ||
           pm_fail(error, PM_ERROR_FAILED,
                   "it is not an integer, a char array, a char pointer or libstdc++'s string.\n"
                   "Fix: name another variable; or if it is laid out as one of them, give "
                   "%s:TYPE, with " PM_VARIABLE_TYPES ".",
                   wanted->name);
}

static gboolean is_binary(const PmMapping *mapping)
{
    return mapping->executable && mapping->inode != 0;
}

static gboolean find_import(PmSpace *space, const PmVariable *variable, PmVariableSite *site)
{
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; variable->is_exported && i < mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(mappings, PmMapping, i);
        const PmModule *module = is_binary(mapping) ? pm_space_module(space, mapping->start) : NULL;
        if (module && module->binary && pm_site_find_import(module, variable, site))
            return TRUE;
    }
    return FALSE;
}

/* Returns whether the module defines it. */
static gboolean search_variable(PmTagFinder *finder, const Wanted *wanted, const PmModule *module,
                                GArray *list)
{
    PmVariable variable;
    guint count = pm_variable_find(module->binary, wanted->name, &variable);
    if (count == 0)
        return FALSE;
    Found found = {wanted->name};
    g_autoptr(GError) error = NULL;
    if (count > 1)
        complain(
            finder, wanted->name,
            "several files have a static variable of that name.\nFix: rename the one to read.");
    else if (!settle_type(wanted, module->binary, &variable, &found.type, &error))
        complain(finder, wanted->name, error->message);
    else if (!pm_site_find(finder->space, module, &variable, &found.site) &&
             !find_import(finder->space, &variable, &found.site))
        complain(finder, wanted->name, "no code uses it.\nFix: name a variable that is set.");
    else
        g_array_append_val(list, found);
    return TRUE;
}

static void add_tag(PmTagFinder *finder, const PmMapping *mapping, guint64 offset, GArray *list)
{
    const PmModule *module = pm_space_module(finder->space, mapping->start);
    PmVariable variable = {PM_TAG_SYMBOL, offset, PM_TAG_SIZE, TRUE, TRUE};
    Found found = {"the tag of pmprof.h", {PM_VALUE_TAG, PM_TAG_SIZE}};
    if (module->binary && pm_site_find(finder->space, module, &variable, &found.site))
        g_array_append_val(list, found);
}

static Searched *search(PmTagFinder *finder, const PmMapping *mapping)
{
    const PmProcess *process = pm_space_process(finder->space);
    PmMarks marks;
    if (!pm_tag_mark_find(&process->memory, pm_space_maps(finder->space), mapping, &marks))
        return NULL;
    Searched *searched = g_new(Searched, 1);
    *searched = (Searched){mapping->inode, g_array_new(FALSE, FALSE, sizeof(Found)),
                           marks.requests_pointer};
    if (marks.has_tag)
        add_tag(finder, mapping, marks.tag_offset, searched->found);
    for (guint i = 0; i < finder->wanted_count; i++) {
        Wanted *wanted = &finder->wanted[i];
        const PmModule *module =
            wanted->is_in_program ? NULL : pm_space_module(finder->space, mapping->start);
        if (module && module->binary && search_variable(finder, wanted, module, searched->found)) {
            wanted->is_defined = TRUE;
            wanted->is_in_program = g_str_equal(mapping->path, process->program);
        }
    }
    return searched;
}

/* Binaries that share a variable each lead to it. */
static void add_variable(PmTagFinder *finder, const Found *found)
{
    PmTagVariable variable = {found->name, found->type};
    g_autoptr(GError) error = NULL;
    if (!pm_site_resolve(&found->site, finder->space, &finder->loader, &variable.place, &error)) {
        if (error)
            complain(finder, found->name, error->message);
        return;
    }
    GArray *variables = finder->variables;
    for (guint i = 0; i < variables->len; i++)
        if (pm_place_equal(&g_array_index(variables, PmTagVariable, i).place, &variable.place))
            return;
    if (variables->len < PM_MAX_TAG_VARIABLES)
        g_array_append_val(variables, variable);
    else
        complain(finder, found->name, "too many libraries have a copy of their own");
}

static void visit(PmTagFinder *finder, const PmMapping *mapping)
{
    void *key = GSIZE_TO_POINTER(mapping->start);
    Searched *searched = g_hash_table_lookup(finder->searched, key);
    if (!searched || searched->inode != mapping->inode) {
        if (!(searched = search(finder, mapping)))
            return;
        g_hash_table_insert(finder->searched, key, searched);
    }
    searched->seen_at = finder->updates;
    if (searched->requests_pointer != 0)
        g_array_append_val(finder->requests_pointers, searched->requests_pointer);
    for (guint i = 0; i < searched->found->len; i++)
        add_variable(finder, &g_array_index(searched->found, Found, i));
}

static gboolean is_unmapped(void *start G_GNUC_UNUSED, void *searched, void *finder)
{
    return ((Searched *)searched)->seen_at != ((PmTagFinder *)finder)->updates;
}

const GArray *pm_tag_finder_update(PmTagFinder *finder)
{
    finder->updates++;
    g_array_set_size(finder->variables, 0);
    g_array_set_size(finder->requests_pointers, 0);
    const PmMaps *maps = pm_space_maps(finder->space);
    const PmMapping *program = pm_maps_find(maps, pm_space_process(finder->space)->entry_point);
    if (program && is_binary(program))
        visit(finder, program);
    for (guint i = 0; i < maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(maps->mappings, PmMapping, i);
        if (mapping != program && is_binary(mapping))
            visit(finder, mapping);
    }
    g_hash_table_foreach_remove(finder->searched, is_unmapped, finder);
    for (guint i = 0; finder->updates == 1 && i < finder->wanted_count; i++)
        if (!finder->wanted[i].is_defined)
            complain(finder, finder->wanted[i].name,
                     "neither the program nor a library loaded so far has such a variable.\n"
                     "Fix: check the name, with its namespaces; for a stripped binary, install "
                     "its debug file or give --debug-dir.");
    return finder->variables;
}

const GArray *pm_tag_finder_requests_pointers(const PmTagFinder *finder)
{
    return finder->requests_pointers;
}
