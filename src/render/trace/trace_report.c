#include "render/trace/trace_report.h"

#include "base/error.h"
#include "base/log.h"
#include "formats/heaptrack.h"
#include "formats/pprof.h"
#include "formats/trace_json.h"
#include "render/trace/sections.h"

static void write_pprof(GString *out, const PmTraceReport *report)
{
    PmTraceSelection kept = {report->is_chosen ? report->selection.which : PM_ALLOCATIONS_LEAKED,
                             PM_BY_BYTES, report->selection.of_mappings};
    PmTraceSelection all = {PM_ALLOCATIONS_ALL, PM_BY_BYTES, kept.of_mappings};
    g_autoptr(PmProfile) live =
        pm_trace_profile(report->run, &kept, report->grouping, report->pool);
    g_autoptr(PmProfile) allocated =
        pm_trace_profile(report->run, &all, report->grouping, report->pool);
    live->is_allocated = FALSE;
    pm_pprof_write(out, live, allocated);
}

static gboolean write_heaptrack(GString *out, const PmTraceReport *report, GError **error)
{
    if (report->selection.which != PM_ALLOCATIONS_ALL || report->selection.of_mappings)
        return pm_fail(
            error, PM_ERROR_USAGE,
            "heaptrack's tools choose among all of malloc's blocks themselves, so leave out "
            "--allocations and --mappings");
    g_autoptr(GPtrArray) traces = pm_traces_by_peak(report->run);
    const PmTrace *trace = traces->pdata[0];
    if (traces->len > 1)
        pm_log("heaptrack's format holds one process: this is %d, whose peak was the highest; "
               "--process "
               "chooses another",
               trace->pid);
    return pm_heaptrack_write_trace(out, trace, error);
}

gboolean pm_trace_report_write(GString *out, PmFormat format, const PmTraceReport *report,
                               GError **error)
{
    g_autoptr(PmProfile) profile = NULL;
    if (!pm_trace_check_grouping(report->grouping, error))
        return FALSE;
    switch (format) {
    case PM_FORMAT_TEXT:
        pm_trace_write_text(out, report);
        break;
    case PM_FORMAT_HTML:
        pm_trace_write_html(out, report);
        break;
    case PM_FORMAT_JSON:
        pm_trace_write_json(out, report->run, &report->selection);
        break;
    case PM_FORMAT_PPROF:
        write_pprof(out, report);
        break;
    case PM_FORMAT_HEAPTRACK:
        return write_heaptrack(out, report, error);
    default:
        profile = pm_trace_profile(report->run, &report->selection, report->grouping, report->pool);
        pm_format_write_profile(out, format, &(PmPicture){report->run->command, profile},
                                report->top);
    }
    return TRUE;
}
