#include "store/clickhouse/fan_out.h"

#include "store/clickhouse/read.h"
#include "store/clickhouse/schema.h"

PmChFanOut pm_ch_fan_out_connect(PmChShard *shards)
{
    guint count = shards->count;
    PmChFanOut fan_out = {count, g_new(PmChLink, count), g_new0(GString *, count)};
    for (guint i = 0; i < count; i++)
        fan_out.links[i] = pm_ch_connect(&shards[i], PM_CH_READ_LIMIT);
    return fan_out;
}

static void forget_answers(PmChFanOut *fan_out)
{
    for (guint i = 0; i < fan_out->count; i++)
        if (fan_out->answers[i])
            g_string_free(g_steal_pointer(&fan_out->answers[i]), TRUE);
}

void pm_ch_fan_out_deinit(PmChFanOut *fan_out)
{
    forget_answers(fan_out);
    for (guint i = 0; i < fan_out->count; i++)
        pm_ch_disconnect(&fan_out->links[i]);
    g_free(fan_out->links);
    g_free(fan_out->answers);
}

static gboolean ask_one(guint index, void *data, GError **error)
{
    PmChFanOut *fan_out = data;
    return pm_ch_prepare(&fan_out->links[index], error) &&
           (fan_out->answers[index] = pm_ch_fetch(&fan_out->links[index], fan_out->query, error));
}

gboolean pm_ch_fan_out_ask(PmChFanOut *fan_out, const char *query, PmChTaker take, void *data,
                           GError **error)
{
    forget_answers(fan_out);
    fan_out->query = query;
    return pm_ch_in_parallel(fan_out->count, ask_one, fan_out, error) &&
           (!take || pm_ch_fan_out_take(fan_out, take, data, error));
}

gboolean pm_ch_fan_out_take(const PmChFanOut *fan_out, PmChTaker take, void *data, GError **error)
{
    for (guint i = 0; i < fan_out->count; i++)
        if (!pm_ch_take(&fan_out->links[i], fan_out->answers[i], take, data, error))
            return FALSE;
    return TRUE;
}
