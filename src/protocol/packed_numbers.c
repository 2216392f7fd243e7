#include "protocol/packed_numbers.h"

#include "protocol/decimal.h"

#include <math.h>

enum { EXACT_DIGITS = 15 };
#define LARGEST_EXACT 1e15

PmListWriter pm_list_begin(GString *out, gboolean is_packed)
{
    return (PmListWriter){g_string_append_c(out, is_packed ? '"' : '['), is_packed};
}

static void add_text(PmListWriter *list, const char *text, gssize length)
{
    if (list->has_any)
        g_string_append_c(list->out, ',');
    g_string_append_len(list->out, text, length);
    list->has_any = TRUE;
}

void pm_list_add_whole(PmListWriter *list, guint64 value)
{
    char text[24], *first = text + sizeof text;
    do
        *--first = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    add_text(list, first, text + sizeof text - first);
}

void pm_list_add_real(PmListWriter *list, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    /* With a point or an exponent, no JSON reader takes it for an integer. */
    if (value >= 0 && value < LARGEST_EXACT && value == floor(value)) {
        pm_list_add_whole(list, (guint64)value);
        if (!list->is_packed)
            g_string_append(list->out, ".0");
    } else if (value < LARGEST_EXACT) {
        add_text(list, text, (gssize)pm_decimal_write(text, value));
    } else {
        add_text(list, g_ascii_formatd(text, sizeof text, "%.16e", value), -1);
    }
}

void pm_list_end(const PmListWriter *list)
{
    g_string_append_c(list->out, list->is_packed ? '"' : ']');
}

PmListReader pm_list_read(const json_t *list)
{
    if (json_is_array(list))
        return (PmListReader){list};
    return (PmListReader){.text = json_is_string(list) ? json_string_value(list) : "?"};
}

gboolean pm_list_has_more(const PmListReader *list)
{
    return list->array ? list->index < json_array_size(list->array) : *list->text != '\0';
}

static gboolean end_item(PmListReader *list, const char *end)
{
    if (end == list->text || (*end && *end != ','))
        return FALSE;
    list->text = *end ? end + 1 : end;
    return TRUE;
}

gint64 pm_list_next_whole(PmListReader *list)
{
    if (list->array) {
        const json_t *item = json_array_get(list->array, list->index++);
        return json_is_integer(item) ? json_integer_value(item) : -1;
    }
    gint64 value = 0;
    const char *at = list->text;
    for (; g_ascii_isdigit(*at) && at - list->text < EXACT_DIGITS; at++)
        value = 10 * value + (*at - '0');
    return end_item(list, at) ? value : -1;
}

double pm_list_next_real(PmListReader *list)
{
    if (list->array) {
        const json_t *item = json_array_get(list->array, list->index++);
        return json_is_number(item) ? json_number_value(item) : -1;
    }
    gint64 whole = pm_list_next_whole(list);
    if (whole >= 0)
        return (double)whole;
    char *end;
    double value = pm_decimal_read(list->text, &end);
    return end_item(list, end) && isfinite(value) ? value : -1;
}

gboolean pm_list_next_unsigned(PmListReader *list, guint64 *value)
{
    const char *at = list->text;
    guint64 sum = 0;
    for (; at && g_ascii_isdigit(*at); at++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
            return FALSE;
    *value = sum;
    return at && end_item(list, at);
}
