#include "store/clickhouse/fan_out.h"

#include "store/clickhouse/read.h"
#include "store/clickhouse/schema.h"

void pm_survey_init(PmSurvey *survey, PmShard *shards)
{
    guint count = shards->count;
    *survey = (PmSurvey){count, g_new(PmChLink, count), g_new0(GString *, count)};
    for (guint i = 0; i < count; i++)
        survey->links[i] = pm_ch_connect(&shards[i], PM_CH_READ_LIMIT);
}

static void forget_answers(PmSurvey *survey)
{
    for (guint i = 0; i < survey->count; i++)
        if (survey->answers[i])
            g_string_free(g_steal_pointer(&survey->answers[i]), TRUE);
}

void pm_survey_deinit(PmSurvey *survey)
{
    forget_answers(survey);
    for (guint i = 0; i < survey->count; i++)
        pm_ch_disconnect(&survey->links[i]);
    g_free(survey->links);
    g_free(survey->answers);
}

static gboolean ask_one(guint index, void *data, GError **error)
{
    PmSurvey *survey = data;
    return pm_ch_prepare(&survey->links[index], error) &&
           (survey->answers[index] = pm_ch_fetch(&survey->links[index], survey->query, error));
}

gboolean pm_survey_ask(PmSurvey *survey, const char *query, PmChTaker take, void *data,
                       GError **error)
{
    forget_answers(survey);
    survey->query = query;
    return pm_ch_in_parallel(survey->count, ask_one, survey, error) &&
           (!take || pm_survey_take(survey, take, data, error));
}

gboolean pm_survey_take(const PmSurvey *survey, PmChTaker take, void *data, GError **error)
{
    for (guint i = 0; i < survey->count; i++)
        if (!pm_ch_take(&survey->links[i], survey->answers[i], take, data, error))
            return FALSE;
    return TRUE;
}
