/* A picture's stacks, packed so that a browser takes in a hundred thousand at once. */
#pragma once

#include "render/web/picture.h"

/* Numbers names in the order in which they are asked for. */
typedef struct {
    GHashTable *numbers; /* by the name's address in its pool */
    json_t *texts;
} PmNameTable;

guint pm_name_table_number(PmNameTable *table, const char *name);

/* Sets the keys `stacks` and, for a diff, `paths`; see share/web/types.d.ts. */
void pm_picture_pack_stacks(const PmPicture *picture, PmNameTable *names, json_t *data);

/* The error of a change, as the two numbers that end a Change; they are appended to `array`. */
void pm_picture_append_test(json_t *array, const PmChange *change);
