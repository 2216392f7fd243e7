/* JSON that is saved or that a collector answers: captures, profiles, types, lists and histories.
 */
#include "profiles.h"

#include "protocol/answers.h"
#include "protocol/history_json.h"
#include "render/text/profile.h"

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_import(data, size);
    g_autoptr(GString) text = fuzz_string(data, size);
    if (!strstr(text->str, "\"matched\"") && !strstr(text->str, "\"dumps\""))
        return 0;
    g_autoptr(json_t) document = pm_json_parse(text->str, size, NULL);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmHistory) history = document ? pm_history_decode(document, pool, NULL) : NULL;
    if (history)
        fuzz_use_history(history, size);
    if (document)
        try_summaries(document, pool);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return fuzz_mutate_json(data, size, max_size, seed);
}
