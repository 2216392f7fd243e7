#include "settings/sampler_settings.h"

#include "base/clock.h"
#include "base/log.h"

void pm_sampler_settings_init(PmSamplerSettings *settings)
{
    *settings = (PmSamplerSettings){
        .gdb = {.program = g_strdup("gdb"),
                .time_limit = 20 * PM_SECOND,
                .memory_limit = G_GUINT64_CONSTANT(2) << 30,
                .pause_limit = 2 * PM_SECOND},
        .call_patience = 1200 * PM_MILLISECOND, /* many loops wake once a second */
        .labels = json_object(),
    };
}

void pm_sampler_settings_deinit(PmSamplerSettings *settings)
{
    g_free(settings->gdb.program);
    g_free(settings->dump_prefix);
    g_strfreev(settings->debug_dirs);
    g_free(settings->experiments);
    g_strfreev(settings->experiment_envs);
    g_strfreev(settings->experiment_files);
    g_strfreev(settings->experiment_vars);
    g_free(settings->request_var);
    json_decref(settings->labels);
}

gboolean pm_sampler_settings_settle_engine(PmSamplerSettings *settings, PmEngine preferred,
                                           GError **error)
{
    settings->is_engine_given = settings->engine != PM_ENGINE_DEFAULT;
    if (!settings->is_engine_given)
        settings->engine = preferred;
    if (settings->engine == PM_ENGINE_NATIVE || settings->gdb.is_targets)
        return TRUE;
    g_autofree char *gdb =
        pm_gdb_locate(&settings->gdb, settings->engine == PM_ENGINE_ATTACH ? error : NULL);
    if (gdb || settings->engine == PM_ENGINE_ATTACH)
        return gdb != NULL;
    pm_log_once("cannot find GDB as '%s', so the native engine takes over; install gdb, or give "
                "--gdb PATH or --engine native",
                settings->gdb.program);
    settings->engine = PM_ENGINE_NATIVE;
    return TRUE;
}
