/* Backtraces that gdb, pstack and eu-stack printed, and what pmprof's own GDB commands print. */
#include "profiles.h"

#include "formats/backtrace.h"
#include "formats/gdb_output.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = fuzz_string(data, size);
    g_autoptr(GHashTable) threads = pm_gdb_output_frames(text->str);
    pm_gdb_output_arenas(text->str, &(PmGdbArenas){0});
    if (pm_backtrace_is_in(text->str))
        fuzz_import(data, size);
    return 0;
}
