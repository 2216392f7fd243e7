/* Labels say where a process ran. They are a JSON object whose values are strings. */
#pragma once

#include "base/json.h"

enum { PM_MAX_LABELS = 30, PM_MAX_LABEL_KEY = 64, PM_MAX_LABEL_VALUE = 512 };

/* The rest are kept for those that pmprof adds. */
enum { PM_MAX_USER_LABELS = 22 };

/* Sets a label that pmprof found itself. An overlong value is cut. */
void pm_labels_set(json_t *labels, const char *key, const char *value);

gboolean pm_label_key_is_valid(const char *key);

/* Sets a label from a user's KEY=VALUE. */
gboolean pm_labels_assign(json_t *labels, const char *assignment, GError **error);

gboolean pm_labels_check(json_t *labels, GError **error);

/* Adds a value to the key's array in `lists`, unless that has `most` already. */
void pm_labels_list(json_t *lists, const char *key, const char *value, guint most);
