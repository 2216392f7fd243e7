/* pmprof-heap core. */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/heap.h"
#include "corefile/writer/core_writer.h"

static gboolean print_report(int pid, const char *path, const PmCoreReport *report, GError **error)
{
    g_autofree char *name = pm_text_inert(path);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "Wrote %s: %s, of which %s on disk.\nProcess %d was stopped for %s.\n",
                    name, pm_size_text(report->size).text,
                    pm_size_text(MIN(report->size_on_disk, report->size)).text, pid,
                    pm_duration_text(report->pause).text);
    if (report->left_out > 0)
        pm_log("the core is without %s that the process excludes (MADV_DONTDUMP) or shares with a "
               "file",
               pm_size_text(report->left_out).text);
    if (report->unexamined > 0)
        pm_log("the core has zeros for %s of shared memory that the process has not touched, "
               "whatever other processes wrote there.\n"
               "Fix: run pmprof as root, or with CAP_CHECKPOINT_RESTORE.",
               pm_size_text(report->unexamined).text);
    return pm_output_write(&(PmOutput){0}, out, error);
}

gboolean pm_heap_core(PmHeapSettings *settings, GError **error)
{
    if (pm_output_is_stdout(&settings->output))
        return pm_fail(error, PM_ERROR_USAGE, "say which file to write the core to: -o FILE");
    g_autoptr(PmHeapTarget) target = pm_heap_open_target(settings, error);
    if (!target)
        return FALSE;
    PmCoreReport report;
    if (pm_core_writer_run(target, settings->output.path, settings->sampler.gdb.pause_limit,
                           &report, error))
        return print_report(target->process->pid, settings->output.path, &report, error);
    if (report.pause > 0)
        pm_log("process %d was stopped for %s, and no core is kept", target->process->pid,
               pm_duration_text(report.pause).text);
    return FALSE;
}
