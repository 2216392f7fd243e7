#include "gdb/dump.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "proc/smaps.h"

#include <fcntl.h>
#include <string.h>

#define SKIP_MARK "pmprof-skips"
#define READ_FAILURE "Memory read failed for corefile section"

/* From GDB 13 on a virtual machine's disk. A newer GDB is faster. */
#define BYTES_A_SECOND 500e6
#define ATTACH_TIME (50 * PM_MILLISECOND)
#define THREAD_TIME PM_MILLISECOND
#define MAPPING_TIME (120 * PM_MICROSECOND)

enum { KIB = 1024, NOTE_BYTES_A_THREAD = 16 * KIB };

static void add_usage(const PmUsage *usage, PmGdbDumpEstimate *estimate)
{
    const PmMapping *mapping = usage->mapping;
    if (!usage->is_dumped)
        return;
    estimate->bytes += mapping->end - mapping->start;
    if (mapping->inode == 0 && !mapping->readable && !mapping->writable && usage->resident == 0)
        estimate->reserved += mapping->end - mapping->start;
}

/* GDB 13 copies it, and GDB 18 does not. */
static gboolean skips_reserved(const PmGdbSettings *settings, const PmProcess *process)
{
    g_autoptr(PmGdbSession) session = pm_gdb_session_create(settings, process);
    pm_gdb_session_add(session, "if $_gdb_major >= 18\necho " SKIP_MARK "\nend");
    g_autoptr(GString) output = pm_gdb_session_run(session, NULL);
    return output && strstr(output->str, SKIP_MARK);
}

gboolean pm_gdb_dump_estimate(const PmGdbSettings *settings, const PmProcess *process,
                              PmGdbDumpEstimate *estimate, GError **error)
{
    g_auto(PmSmaps) smaps = {0};
    if (!pm_smaps_read(process, &smaps, error))
        return FALSE;
    *estimate = (PmGdbDumpEstimate){.bytes = (guint64)process->stat.threads * NOTE_BYTES_A_THREAD,
                                    .left_out = pm_smaps_left_out(&smaps)};
    for (guint i = 0; i < smaps.usages->len; i++)
        add_usage(&g_array_index(smaps.usages, PmUsage, i), estimate);
    if (estimate->reserved > estimate->bytes / 2 && skips_reserved(settings, process)) {
        estimate->bytes -= estimate->reserved;
        estimate->reserved = 0;
    }
    estimate->pause = ATTACH_TIME + process->stat.threads * THREAD_TIME +
                      smaps.usages->len * MAPPING_TIME +
                      (gint64)((double)estimate->bytes / BYTES_A_SECOND * PM_SECOND);
    return TRUE;
}

static void log_read_failure(const PmMaps *maps, const char *warning)
{
    const char *at = strstr(warning, " at 0x");
    guint64 address = at ? g_ascii_strtoull(at + strlen(" at "), NULL, 16) : 0;
    const PmMapping *mapping = pm_maps_find(maps, address);
    if (mapping && mapping->readable && !g_str_has_prefix(mapping->path, "[v"))
        pm_log("GDB could not read all of 0x%lx-0x%lx (%s), so the core has zeros in a part of it",
               mapping->start, mapping->end, *mapping->path ? mapping->path : "anonymous");
}

/* To GDB, a full disk is worth no more than a warning. */
static gboolean check_warnings(const PmMaps *maps, GString *warnings, GError **error)
{
    for (char *cursor = warnings->str, *line; (line = pm_text_next_line(&cursor));) {
        if (strstr(line, READ_FAILURE))
            log_read_failure(maps, line);
        else if (strstr(line, "Failed to write") || strstr(line, "writing note section") ||
                 strstr(line, "Couldn't make gcore segment"))
            return pm_fail(error, PM_ERROR_FAILED, "GDB could not write the core: %.300s", line);
    }
    return TRUE;
}

gboolean pm_gdb_dump(PmGdbHold *hold, int fd, GError **error)
{
    g_autoptr(PmGdbSession) session =
        pm_gdb_session_create(hold->settings, pm_space_process(hold->space));
    hold->session = session;
    hold->other_fix = ", or write to a faster disk";
    hold->is_long = TRUE;
    g_autofree char *name = pm_gdb_session_pass_descriptor(session, fcntl(fd, F_DUPFD_CLOEXEC, 0));
    /* The process's own filter may leave out its heap. */
    pm_gdb_session_add(session, "set use-coredump-filter off");
    pm_gdb_hold_add_program(hold);
    pm_gdb_hold_add_attach(hold);
    pm_gdb_session_add(session, "generate-core-file %s", name);
    g_auto(PmChildResult) result = {0};
    gboolean done = pm_gdb_hold_run(hold, &result, error);
    hold->session = NULL;
    return done && check_warnings(pm_space_maps(hold->space), result.errors, error);
}
