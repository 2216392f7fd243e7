#include "gdb/attach.h"

#include "formats/gdb_output.h"

static void load_binaries(PmGdbSession *session, PmSpace *space)
{
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const PmModule *module =
            pm_space_module(space, g_array_index(mappings, PmMapping, i).start);
        if (module && module->binary)
            pm_gdb_session_load(session, pm_binary_file(module->binary), module->bias);
    }
}

GHashTable *pm_gdb_attach(const PmGdbSettings *settings, PmSpace *space, PmGdbCallback *callback,
                          gint64 *pause, GError **error)
{
    g_autoptr(PmGdbSession) session = pm_gdb_session_create(settings, pm_space_process(space));
    PmGdbHold hold = {settings, space, session, *callback};
    /* GDB loads the binaries first, so the pause holds only the unwinding. */
    pm_gdb_hold_add_program(&hold);
    load_binaries(session, space);
    pm_gdb_hold_add_attach(&hold);
    pm_gdb_session_add_backtrace(session);
    g_autoptr(GString) output = pm_gdb_hold_run(&hold, error);
    *callback = hold.callback;
    *pause = hold.pause;
    return output ? pm_gdb_output_frames(output->str) : NULL;
}
