/* pmprof-once without --duration: one capture of each target, or of a core file. */
#include "base/error.h"
#include "base/log.h"
#include "cli/once.h"
#include "cli/output.h"
#include "cli/targets.h"
#include "formats/speedscope.h"
#include "protocol/capture_json.h"
#include "render/text/capture.h"
#include "render/text/profile.h"
#include "sampler/core_capture.h"
#include "sampler/sampler.h"
#include "store/sqlite/write.h"

void pm_once_write_profile(GString *out, const PmOnceSettings *settings, const PmProfile *profile,
                           const PmThreadTraces *traces, const char *program, PmPool *pool)
{
    g_autofree char *title = g_path_get_basename(settings->command ? *settings->command : program);
    g_autoptr(GError) problem = NULL;
    if (!pm_profile_check_groups(profile, settings->grouping, pool, &problem))
        pm_log("warning: %s", problem->message);
    if (traces)
        pm_speedscope_write_threads(out, traces, title);
    else
        pm_format_write_grouped(out, settings->output.format, &(PmPicture){title, profile},
                                settings->grouping, PM_USUAL_TOP);
}

static gboolean write_result(const PmOnceSettings *settings, const GPtrArray *captures,
                             PmPool *pool, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (settings->output.format == PM_FORMAT_JSON) {
        g_autoptr(json_t) document = pm_captures_to_json(captures, settings->type);
        pm_json_append_pretty(out, document);
    } else if (settings->output.format == PM_FORMAT_TEXT && !pm_type_is_of_locks(settings->type)) {
        for (guint i = 0; i < captures->len; i++) {
            g_string_append(out, i > 0 ? "\n" : "");
            pm_capture_write_text(out, captures->pdata[i], settings->type);
        }
    } else {
        g_autoptr(PmProfile) profile = pm_profile_create(settings->type);
        for (guint i = 0; i < captures->len; i++)
            pm_profile_add_capture(profile, captures->pdata[i], settings->grouping, pool);
        if (profile->samples == 0)
            pm_log(pm_type_is_of_locks(settings->type)
                       ? "no thread waited for a lock"
                       : "no thread was on a CPU; --type wall shows queued and waiting ones too");
        pm_once_write_profile(out, settings, profile, NULL,
                              ((const PmCapture *)captures->pdata[0])->origin->program, pool);
    }
    return pm_output_write(&settings->output, out, error);
}

gboolean pm_once_capture(const PmOnceSettings *settings, PmStore *store, int *exit_status,
                         GError **error)
{
    g_autoptr(GArray) pids = pm_targets_find(&settings->scope, error);
    if (!pids)
        return FALSE;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmSampler) sampler = pm_sampler_create(&settings->sampler, pool);
    g_autoptr(GPtrArray) captures = pm_capture_list_create();
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GError) problem = NULL;
        PmCapture *capture =
            pm_sampler_capture(sampler, g_array_index(pids, int, i), NULL, NULL, &problem);
        if (capture)
            g_ptr_array_add(captures, capture);
        else
            *exit_status = pm_exit_status_of(problem);
    }
    if (captures->len == 0)
        return TRUE;
    /* Each is tried even if the other fails, so that the captures are not lost. */
    g_autoptr(GError) problem = NULL;
    if (store && !pm_store_add(store, captures, NULL, &problem))
        *exit_status = pm_exit_status_of(problem);
    return write_result(settings, captures, pool, error);
}

gboolean pm_once_read_core(const PmOnceSettings *settings, GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    PmCapture *capture = pm_core_capture(&settings->sampler, &settings->core, pool, error);
    if (!capture)
        return FALSE;
    g_autoptr(GPtrArray) captures = pm_capture_list_create();
    g_ptr_array_add(captures, capture);
    return write_result(settings, captures, pool, error);
}
