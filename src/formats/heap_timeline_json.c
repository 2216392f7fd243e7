#include "formats/heap_timeline_json.h"

#include "base/clock.h"
#include "protocol/capture_json.h"

#include <math.h>

static json_t *whole(double value)
{
    return isnan(value) ? json_null() : json_integer(llround(fmin(value, 0x1p62)));
}

static json_t *account_to_json(const PmLedger *ledger, const PmAccount *account)
{
    PmHolding levels[PM_MAX_MOMENTS];
    pm_account_levels(account, levels);
    json_t *series = json_array(), *frames = json_array();
    for (guint i = 0; i < ledger->moments->len; i++)
        json_array_append_new(series, whole(levels[i].bytes));
    for (guint i = 0; i < account->stack->depth; i++)
        json_array_append_new(frames, pm_frame_to_json(account->stack->frames[i]));
    return json_pack("{ss so so so so so so sb so}", "fate", pm_fate_name(account->fate), "bytes",
                     whole(account->last.bytes), "objects", whole(account->last.objects),
                     "peak_bytes", whole(account->peak), "allocated_bytes",
                     whole(account->allocated > 0 ? account->allocated : NAN),
                     "growth_bytes_per_hour", whole(account->per_hour), "series", series,
                     "complete", account->stack->complete, "frames", frames);
}

static json_t *heading_to_json(const PmLedger *ledger)
{
    const PmPoint *moments = (const PmPoint *)ledger->moments->data;
    json_t *dumps = json_array();
    for (guint i = 0; i < ledger->moments->len; i++)
        json_array_append_new(dumps, json_pack("{sI so}", "time_us", (json_int_t)moments[i].time_us,
                                               "bytes", whole(moments[i].value)));
    g_autofree char *program = g_utf8_make_valid(ledger->program, -1);
    return json_pack("{si ss so ss sI so sb so so so}", "version", 1, "type", "heap", "pid",
                     whole(ledger->pid > 0 ? (double)ledger->pid : NAN), "program", program,
                     "sample_bytes", (json_int_t)ledger->sample_bytes, "min_age_us",
                     whole((double)pm_microseconds(ledger->min_age)), "at_exit", ledger->has_exit,
                     "bytes", whole(moments[ledger->moments->len - 1].value), "peak_bytes",
                     whole(moments[pm_ledger_peak(ledger)].value), "dumps", dumps);
}

void pm_ledger_write_json(GString *out, const PmLedger *ledger)
{
    pm_json_open_object(out, heading_to_json(ledger));
    g_string_append(out, ", \"allocations\": [");
    for (guint i = 0; i < ledger->accounts->len; i++) {
        g_autoptr(json_t) account = account_to_json(ledger, ledger->accounts->pdata[i]);
        pm_json_append_line(g_string_append(out, i > 0 ? ",\n" : "\n"), account);
    }
    g_string_append(out, "\n]}\n");
}
