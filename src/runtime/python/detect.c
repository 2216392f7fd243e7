#include "runtime/python/detect.h"

#include "symbols/relocations.h"

#include <string.h>

enum { RELEASE_CANDIDATE = 0xc };

typedef enum {
    EVAL_FRAME, /* in every version since 2.5 */
    EVAL_LOOP,
    RUNTIME,
    HEX_VERSION, /* since 3.11 */
    SINCE_3_10,
    SINCE_3_9,
    CODE_TYPE,
    FUNCTION_TYPE,
    DICT_TYPE,
    EXPORT_COUNT
} Export;

typedef struct {
    const PmModule *module;
    GElf_Sym symbols[EXPORT_COUNT]; /* zeros for those that it lacks */
} Exports;

static gboolean note_export(const char *name, const GElf_Sym *symbol, void *data)
{
    static const char *const names[EXPORT_COUNT] = {
        "PyEval_EvalFrameEx", "_PyEval_EvalFrameDefault",
        "_PyRuntime",         "Py_Version",
        "Py_NewRef",          "PyCMethod_New",
        "PyCode_Type",        "PyFunction_Type",
        "PyDict_Type"};
    for (int i = 0; strncmp(name + (*name == '_'), "Py", 2) == 0 && i < EXPORT_COUNT; i++)
        if (g_str_equal(name, names[i]))
            ((Exports *)data)->symbols[i] = *symbol;
    return TRUE;
}

static Exports exports_of(const PmModule *module)
{
    Exports exports = {module};
    if (module && module->binary)
        pm_dynamic_symbols_visit(pm_binary_file(module->binary), note_export, &exports);
    return exports;
}

static gboolean has(const Exports *exports, Export export)
{
    return exports->symbols[export].st_value != 0;
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* libpython3.so, of the stable ABI, only leads to the real one. */
static Exports find_library(PmSpace *space)
{
    const GArray *mappings = pm_space_maps(space)->mappings;
    Exports exports = {0};
    for (guint i = 0; i < mappings->len && !has(&exports, EVAL_FRAME); i++) {
        const PmMapping *mapping = &g_array_index(mappings, PmMapping, i);
        if (mapping->executable && g_str_has_prefix(file_name(mapping->path), "libpython"))
            exports = exports_of(pm_space_module(space, mapping->start));
    }
    return exports;
}

/* From the file, as the process may not have mapped its data yet. What is missing reads as 0. */
static void read_initial(const Exports *exports, Export export, guint offset, void *buffer,
                         gsize size)
{
    gsize available = 0;
    const guint8 *bytes = pm_elf_file_at(pm_binary_file(exports->module->binary),
                                         exports->symbols[export].st_value + offset, &available);
    memset(buffer, 0, size);
    if (bytes && has(exports, export))
        memcpy(buffer, bytes, MIN(size, available));
}

/* Returns NULL, or what to call a build that cannot be read. */
static char *choose_layout(const Exports *exports, PmPythonLayout *layout)
{
    guint64 version, code_size;
    guint8 table[PM_PY_DEBUG_OFFSETS_BYTES];
    read_initial(exports, HEX_VERSION, 0, &version, sizeof version);
    read_initial(exports, RUNTIME, 0, table, sizeof table);
    read_initial(exports, CODE_TYPE, PM_PY_TP_BASICSIZE, &code_size, sizeof code_size);
    if (!has(exports, SINCE_3_9))
        return g_strdup("a Python older than 3.9");
    if (!has(exports, HEX_VERSION))
        version = has(exports, SINCE_3_10) ? 0x030a00f0 : 0x030900f0;
    guint major = version >> 24 & 0xff, minor = version >> 16 & 0xff, level = version >> 4 & 0xf;
    if (pm_python_is_free_threaded(table))
        return g_strdup_printf("free-threaded Python %u.%u", major, minor);
    if (level < RELEASE_CANDIDATE)
        return g_strdup_printf("a prerelease of Python %u.%u", major, minor);
    if (major != 3 || !pm_python_layout_find(minor, table, layout))
        return g_strdup_printf("Python %u.%u", major, minor);
    /* With Py_TRACE_REFS, objects have a longer header. */
    if (code_size == 0 || code_size > PM_PY_STRUCT_BYTES || !has(exports, RUNTIME) ||
        !has(exports, EVAL_LOOP))
        return g_strdup_printf("an unusual build of Python %u.%u", major, minor);
    return NULL;
}

/* A copy relocation moves a library's variable into the program. */
static guint64 address_of(const Exports *program, const Exports *own, Export export)
{
    const Exports *home = has(program, export) ? program : own;
    return home->module->bias + home->symbols[export].st_value;
}

gboolean pm_python_detect(PmSpace *space, PmPython *python, char **unread)
{
    const PmProcess *process = pm_space_process(space);
    Exports program = exports_of(pm_space_module(space, process->entry_point));
    Exports own = has(&program, EVAL_FRAME) ? program : find_library(space);
    PmPythonLayout layout;
    if (!has(&own, EVAL_FRAME) || (*unread = choose_layout(&own, &layout)))
        return FALSE;
    guint64 eval_loop = address_of(&own, &own, EVAL_LOOP);
    *python = (PmPython){
        .process = process,
        .layout = layout,
        .runtime = address_of(&program, &own, RUNTIME),
        .code_type = address_of(&program, &own, CODE_TYPE),
        .function_type = address_of(&program, &own, FUNCTION_TYPE),
        .dict_type = address_of(&program, &own, DICT_TYPE),
        .eval_loop = {eval_loop, eval_loop + own.symbols[EVAL_LOOP].st_size},
        .shares_binary = !strstr(file_name(own.module->mapping.path), "python"),
    };
    return TRUE;
}
