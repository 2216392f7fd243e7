#include "inject/call_list.h"

#include <string.h>

/* No address looks like this, and no text does either, because of the zeros in the middle. */
#define HANDLE G_GUINT64_CONSTANT(0xda7a000000000000)

guint64 pm_calls_add_data(PmCalls *calls, const void *bytes, gsize size)
{
    gsize offset = calls->words * sizeof(guint64);
    g_assert(size <= sizeof calls->data - offset);
    memcpy(&calls->data[calls->words], bytes, size);
    calls->words += (size + sizeof(guint64) - 1) / sizeof(guint64);
    return HANDLE + offset;
}

const void *pm_calls_data(const PmCalls *calls, guint64 handle)
{
    return &calls->data[(handle - HANDLE) / sizeof(guint64)];
}

static void place_words(guint64 *words, gsize count, guint64 base)
{
    for (gsize i = 0; i < count; i++)
        if (words[i] - HANDLE < PM_CALL_DATA_BYTES)
            words[i] += base - HANDLE;
}

void pm_calls_place(PmCalls *calls, guint64 base)
{
    place_words(calls->data, calls->words, base);
    for (guint i = 0; i < calls->count; i++)
        place_words(calls->call[i].argument, PM_CALL_ARGUMENTS, base);
}
