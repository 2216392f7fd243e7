#include "daemon/settings.h"

#include "base/clock.h"

PmDaemonSettings *pm_daemon_settings_create(void)
{
    PmDaemonSettings *settings = g_new(PmDaemonSettings, 1);
    *settings = (PmDaemonSettings){
        .interval = 300 * PM_SECOND,
        .burst = -1,
        .max_targets = 16,
        .max_overhead = 0.01,
        .bounds = {.retention = PM_SECOND * 86400 * 14, .max_bytes = 256 << 20},
        .upload_interval = 60 * PM_SECOND,
    };
    pm_sampler_settings_init(&settings->sampler);
    return settings;
}

void pm_daemon_settings_destroy(PmDaemonSettings *settings)
{
    pm_sampler_settings_deinit(&settings->sampler);
    pm_scope_deinit(&settings->scope);
    g_free(settings->db);
    g_free(settings->upload);
    pm_access_deinit(&settings->access);
    pm_pyroscope_settings_deinit(&settings->pyroscope);
    g_free(settings->listen);
    g_free(settings->config);
    g_free(settings);
}

/* A burst that took much of the gap would keep the next wake from coming at random. */
gint64 pm_daemon_longest_burst(const PmDaemonSettings *settings)
{
    const gint64 usual = 10 * PM_SECOND, least = 100 * PM_MILLISECOND,
                 part = settings->interval / 10;
    if (settings->sampler.engine == PM_ENGINE_ATTACH)
        return 0;
    return settings->burst >= 0 ? MIN(settings->burst, settings->interval / 2)
           : part >= least      ? MIN(part, usual)
                                : 0;
}

gboolean pm_daemon_takes_turns_with_gdb(const PmDaemonSettings *settings)
{
    return settings->sampler.engine == PM_ENGINE_GDB && !settings->sampler.is_engine_given;
}
