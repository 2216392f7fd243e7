#include "gdb/dump.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#include <elf.h>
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

/* One mapping's lines in smaps. */
typedef struct {
    const PmMapping *mapping;
    guint64 anonymous, resident;
    const char *flags;
} Usage;

static gboolean has_flag(const Usage *usage, const char *flag)
{
    return strstr(usage->flags, flag) != NULL;
}

static gboolean is_elf_header(const PmProcess *process, const PmMapping *mapping)
{
    char magic[SELFMAG];
    return mapping->offset == 0 &&
           pm_memory_read(&process->memory, mapping->start, magic, sizeof magic) &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* GDB's choice under the default filter. */
static gboolean is_copied(const PmProcess *process, const Usage *usage)
{
    const PmMapping *mapping = usage->mapping;
    if (has_flag(usage, " io") || has_flag(usage, " dd"))
        return FALSE;
    if (has_flag(usage, " ht"))
        return !has_flag(usage, " sh");
    return mapping->inode == 0 || mapping->deleted || usage->anonymous > 0 ||
           (!has_flag(usage, " sh") && is_elf_header(process, mapping));
}

static void add_usage(const PmProcess *process, const Usage *usage, PmGdbDumpEstimate *estimate)
{
    const PmMapping *mapping = usage->mapping;
    if (!is_copied(process, usage)) {
        estimate->left_out += mapping->writable ? usage->resident : 0;
        return;
    }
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

static guint64 bytes_in(const char *line)
{
    return KIB * g_ascii_strtoull(strchr(line, ':') + 1, NULL, 10);
}

gboolean pm_gdb_dump_estimate(const PmGdbSettings *settings, const PmProcess *process,
                              PmGdbDumpEstimate *estimate, GError **error)
{
    g_autoptr(GString) smaps = pm_process_read_file(process, "smaps");
    if (!smaps)
        return pm_fail_errno(error, "cannot read the memory map of process %d", process->pid);
    g_autoptr(PmMaps) maps = pm_maps_parse(smaps->str);
    *estimate = (PmGdbDumpEstimate){.bytes = (guint64)process->stat.threads * NOTE_BYTES_A_THREAD};
    Usage usage = {0};
    for (char *cursor = smaps->str, *line; (line = pm_text_next_line(&cursor));) {
        if (!g_ascii_isupper(*line)) {
            usage = (Usage){pm_maps_find(maps, g_ascii_strtoull(line, NULL, 16))};
        } else if (g_str_has_prefix(line, "Anonymous:")) {
            usage.anonymous = bytes_in(line);
        } else if (g_str_has_prefix(line, "Rss:")) {
            usage.resident = bytes_in(line);
        } else if (g_str_has_prefix(line, "VmFlags:") && usage.mapping) {
            usage.flags = line;
            add_usage(process, &usage, estimate);
        }
    }
    if (estimate->reserved > estimate->bytes / 2 && skips_reserved(settings, process)) {
        estimate->bytes -= estimate->reserved;
        estimate->reserved = 0;
    }
    estimate->pause = ATTACH_TIME + process->stat.threads * THREAD_TIME +
                      maps->mappings->len * MAPPING_TIME +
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
