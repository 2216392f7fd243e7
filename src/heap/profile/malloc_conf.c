#include "heap/profile/malloc_conf.h"

#include "base/file.h"
#include "proc/root.h"
#include "symbols/lookup.h"
#include "tags/environment.h"

#include <string.h>
#include <unistd.h>

enum { MAX_OPTIONS = 8192 };

typedef struct {
    const char *function, *symbol, *link, *variable;
} Flavour;

static const Flavour flavours[] = {
    {"_rjem_mallocx", "_rjem_malloc_conf", "_rjem_malloc.conf", "_RJEM_MALLOC_CONF"},
    {"je_mallocx", "je_malloc_conf", "je_malloc.conf", "JE_MALLOC_CONF"},
    {NULL, "malloc_conf", "malloc.conf", "MALLOC_CONF"},
};

static guint64 find_in_program(PmSpace *space, const char *name, int type)
{
    return pm_lookup_symbol(pm_space_module(space, pm_space_process(space)->entry_point), name,
                            type);
}

/* A stripped program shows its prefix only by the variable that it was given. */
static const Flavour *flavour_of(PmSpace *space)
{
    const Flavour *flavour = flavours;
    while (flavour->function && find_in_program(space, flavour->function, STT_FUNC) == 0 &&
           find_in_program(space, flavour->symbol, STT_OBJECT) == 0)
        flavour++;
    if (flavour->function || pm_space_library(space, "libjemalloc"))
        return flavour;
    for (flavour = flavours; flavour->function; flavour++) {
        g_autofree char *value = pm_environment_get(space, flavour->variable);
        if (value)
            break;
    }
    return flavour;
}

const char *pm_malloc_conf_variable(PmSpace *space)
{
    return flavour_of(space)->variable;
}

static char *read_compiled_options(PmSpace *space, const char *symbol)
{
    const PmMemory *memory = &pm_space_process(space)->memory;
    guint64 variable = find_in_program(space, symbol, STT_OBJECT), text = 0;
    char *options = g_malloc0(MAX_OPTIONS);
    if (variable != 0 && pm_memory_read(memory, variable, &text, sizeof text) && text != 0)
        memory->read(memory, text, options, MAX_OPTIONS - 1);
    return options;
}

/* The options are the text of a symbolic link in /etc. */
static char *read_linked_options(PmSpace *space, const char *link)
{
    pm_autofd int etc = pm_root_open_directory(pm_space_process(space), "/etc");
    char text[PATH_MAX];
    gssize size = readlinkat(etc, link, text, sizeof text);
    return g_strndup(text, (gsize)MAX(size, 0));
}

/* Of an option that is given twice, the last counts. */
static const char *value_of(char **options, const char *name, const char *otherwise)
{
    for (; *options; options++)
        if (g_str_has_prefix(*options, name) && (*options)[strlen(name)] == ':')
            otherwise = *options + strlen(name) + 1;
    return otherwise;
}

void pm_malloc_conf_read(PmSpace *space, PmMallocConf *conf)
{
    const Flavour *flavour = flavour_of(space);
    g_autofree char *compiled = read_compiled_options(space, flavour->symbol);
    g_autofree char *linked = read_linked_options(space, flavour->link);
    g_autofree char *given = pm_environment_get(space, flavour->variable);
    g_autofree char *all = g_strconcat(compiled, ",", linked, ",", given, NULL);
    g_auto(GStrv) options = g_strsplit(all, ",", -1);
    *conf = (PmMallocConf){
        .is_profiling = g_str_equal(value_of(options, "prof", ""), "true"),
        .writes_dumps = g_ascii_isdigit(*value_of(options, "lg_prof_interval", "")) ||
                        g_str_equal(value_of(options, "prof_gdump", ""), "true") ||
                        g_str_equal(value_of(options, "prof_final", ""), "true"),
        .prefix = g_strdup(value_of(options, "prof_prefix", "jeprof")),
    };
}

void pm_malloc_conf_deinit(PmMallocConf *conf)
{
    g_clear_pointer(&conf->prefix, g_free);
}
