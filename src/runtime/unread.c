/* Interpreters that have no reader. Recognising them lets pmprof say why it shows only their C. */
#include "runtime/runtime.h"
#include "symbols/lookup.h"

static const struct {
    const char *name, *library, *export;
} interpreters[] = {
    {"Ruby", "libruby", "ruby_init"},
    {"PHP", "libphp", "zend_execute"},
    {"Perl", "libperl", "Perl_runops_standard"},
    {"PyPy", "libpypy", "pypy_main_startup"},
};

/* An interpreter exports its functions to its extensions, from a library or from the program. */
static void *recognise(PmSpace *space, char **unread)
{
    const PmModule *program = pm_space_module(space, pm_space_process(space)->entry_point);
    for (gsize i = 0; i < G_N_ELEMENTS(interpreters) && !*unread; i++)
        if (pm_lookup_export(pm_space_library(space, interpreters[i].library) ?: program,
                             interpreters[i].export) != 0)
            *unread = g_strdup(interpreters[i].name);
    return NULL;
}

const PmRuntimeType pm_unread_runtime = {.recognise = recognise};
