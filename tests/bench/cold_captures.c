/*
 * cold_captures PID SECONDS: captures a process as the daemon does, again and again, and prints the
 * innermost function of each running thread. The daemon itself spends most of a wake on reading
 * binaries, and would take hours for as many samples.
 */
#include "base/clock.h"
#include "sampler/sampler.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    PmSamplerSettings settings;
    pm_sampler_settings_init(&settings);
    settings.engine = PM_ENGINE_NATIVE;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmSampler) sampler = pm_sampler_create(&settings, pool);
    for (gint64 end = pm_now() + strtol(argv[2], NULL, 10) * PM_SECOND; pm_now() < end;) {
        g_autoptr(PmCapture) capture =
            pm_sampler_capture(sampler, (int)strtol(argv[1], NULL, 10), NULL, NULL, NULL);
        for (guint i = 0; capture && i < capture->samples->len; i++) {
            const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
            if (sample->state == PM_STATE_RUNNING)
                printf("%s 1\n", sample->stack->frames[0]->function);
        }
    }
    return 0;
}
