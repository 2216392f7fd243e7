/* JSON that is saved or that a collector answers: captures, profiles, types, lists and
 * timelines of memory and CPU. */
#include "profiles.h"

#include "protocol/answers.h"
#include "protocol/history_json.h"
#include "protocol/timeline_json.h"
#include "render/text/profile.h"
#include "render/timeline_report.h"

#include <string.h>

static void try_summaries(json_t *document, PmPool *pool)
{
    g_autoptr(GArray) summaries = pm_summaries_decode(document, pool, NULL);
    if (!summaries)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    pm_summaries_write_text(out, summaries);
    g_autoptr(json_t) encoded = pm_summaries_encode(summaries);
    g_autoptr(GArray) again = pm_summaries_decode(encoded, pool, NULL);
    g_assert_cmpmem(again->data, again->len * sizeof(PmExperimentSummary), summaries->data,
                    summaries->len * sizeof(PmExperimentSummary));
}

static void try_timeline(json_t *document)
{
    g_autoptr(PmCpuTimeline) timeline = pm_cpu_timeline_decode(document, NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    for (gsize i = 0; timeline && i < 3; i++)
        pm_cpu_timeline_write(out, (PmFormat[]){PM_FORMAT_TEXT, PM_FORMAT_JSON, PM_FORMAT_HTML}[i],
                              timeline, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_import(data, size);
    g_autoptr(GString) text = fuzz_string(data, size);
    if (!strstr(text->str, "\"matched\"") && !strstr(text->str, "\"dumps\"") &&
        !strstr(text->str, "\"series\""))
        return 0;
    g_autoptr(json_t) document = pm_json_parse(text->str, size, NULL);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmHistory) history = document ? pm_history_decode(document, pool, NULL) : NULL;
    if (history)
        fuzz_use_history(history, size);
    if (document) {
        try_summaries(document, pool);
        try_timeline(document);
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return fuzz_mutate_json(data, size, max_size, seed);
}
