/* One query, put to all shards at once. */
#pragma once

#include "store/clickhouse/shard.h"

typedef struct {
    guint count;
    PmChLink *links;
    GString **answers; /* to the last query */
    const char *query;
} PmSurvey;

void pm_survey_init(PmSurvey *survey, PmShard *shards);
void pm_survey_deinit(PmSurvey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmSurvey, pm_survey_deinit)

/* Fails unless every shard answers. Then `take`, if not NULL, gets the rows of each in turn. */
gboolean pm_survey_ask(PmSurvey *survey, const char *query, PmChTaker take, void *data,
                       GError **error);

/* Reads the last answers, again if need be. */
gboolean pm_survey_take(const PmSurvey *survey, PmChTaker take, void *data, GError **error);
