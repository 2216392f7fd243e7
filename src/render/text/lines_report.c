#include "render/text/lines_report.h"

#include "base/text.h"

#include <string.h>

enum { CONTEXT = 2, MAX_LINE_BYTES = 400, TAB_WIDTH = 4 };

static const PmLineShare *line_at(const PmFunctionLines *function, guint index)
{
    return function->lines->pdata[index];
}

static json_t *source_to_json(const PmSourceFile *file, int line)
{
    if (!file || line < 1)
        return json_null();
    g_autoptr(GString) text = g_string_new_len(
        file->lines[line - 1], (gssize)strnlen(file->lines[line - 1], MAX_LINE_BYTES));
    g_autofree char *spaces = g_strnfill(TAB_WIDTH, ' ');
    g_string_replace(text, "\t", spaces, 0);
    g_autofree char *inert = pm_text_inert(text->str);
    return json_string(inert);
}

static void add_line(json_t *rows, const PmLineShare *share, const PmSourceFile *file)
{
    json_array_append_new(rows, json_pack("{so sf sf so}", "line",
                                          share->line > 0 ? json_integer(share->line) : json_null(),
                                          "total", share->total, "self", share->self, "source",
                                          source_to_json(file, share->line)));
}

static json_t *text_to_json(const char *text)
{
    g_autofree char *inert = text ? pm_text_inert(text) : NULL;
    return inert ? json_string(inert) : json_null();
}

json_t *pm_lines_to_json(const PmFunctionLines *function, PmSourceFiles *files)
{
    guint count = function->lines->len;
    const PmSourceFile *file =
        files ? pm_source_files_find(files, function->file, line_at(function, count - 1)->line)
              : NULL;
    json_t *rows = json_array();
    for (guint i = 0, next = 1; i < count; i++) {
        guint line = (guint)line_at(function, i)->line;
        guint end = MIN(line + CONTEXT + 1,
                        i + 1 < count ? (guint)line_at(function, i + 1)->line : G_MAXUINT);
        for (next = MAX(next + CONTEXT, line) - CONTEXT; file && next < line; next++)
            add_line(rows, &(PmLineShare){(int)next}, file);
        add_line(rows, line_at(function, i), file);
        for (next = line + 1; file && line > 0 && next < end && next <= file->count; next++)
            add_line(rows, &(PmLineShare){(int)next}, file);
    }
    return json_pack("{so ss? so sf so}", "file", text_to_json(function->file), "build_id",
                     function->build_id, "source_file", text_to_json(file ? file->path : NULL),
                     "total", function->total, "lines", rows);
}

static void write_share(GString *out, double share)
{
    g_string_append_printf(out, share > 0 ? "%6.1f%% " : "        ", 100 * share);
}

static void write_rows(GString *out, const json_t *rows)
{
    g_string_append_printf(out, "%7s %7s %6s\n", "self", "total", "line");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_int_t line = pm_json_integer(row, "line"),
                   before = pm_json_integer(json_array_get(rows, i - 1), "line");
        const char *source = pm_json_text(row, "source");
        g_string_append(out, source && before > 0 && line > before + 1 ? "                   ...\n"
                                                                       : "");
        write_share(out, json_number_value(json_object_get(row, "self")));
        write_share(out, json_number_value(json_object_get(row, "total")));
        g_string_append_printf(out, line > 0 ? "%6lld" : "  none", line);
        g_string_append_printf(out, "%s%s\n", source && *source ? "  " : "", source ?: "");
    }
}

void pm_lines_write_text(GString *out, const PmProfile *profile, const char *function,
                         PmSourceFiles *files)
{
    g_autofree char *basis = pm_profile_describe(profile);
    g_string_append_printf(out, "%s\n", basis);
    g_autoptr(GPtrArray) parts = pm_profile_lines(profile, function);
    for (guint i = 0; i < parts->len; i++) {
        const PmFunctionLines *part = parts->pdata[i];
        g_autoptr(json_t) encoded = pm_lines_to_json(part, files);
        const char *source = pm_json_text(encoded, "source_file");
        pm_text_append_inert(g_string_append_c(out, '\n'), function);
        g_string_append_printf(out, ", %.1f%% of the %s", 100 * part->total,
                               pm_profile_quantity(profile));
        if (parts->len > 1 && part->build_id)
            g_string_append_printf(out, ", in build %.12s", part->build_id);
        if (!part->file) {
            g_string_append(out, ", has no lines: it needs debug information (--debug-dir).\n");
            continue;
        }
        g_string_append_printf(
            out, source ? ", in %s\n" : ", in %s. For its source, give --source-dir.\n",
            source ?: pm_json_text(encoded, "file"));
        write_rows(out, json_object_get(encoded, "lines"));
    }
}

void pm_lines_write_json(GString *out, const PmProfile *profile, const char *function,
                         PmSourceFiles *files)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) parts = pm_profile_lines(profile, function);
    for (guint i = 0; i < parts->len; i++)
        json_array_append_new(list, pm_lines_to_json(parts->pdata[i], files));
    g_autoptr(json_t) document = json_pack("{si ss sI so}", "version", 1, "function", function,
                                           "samples", (json_int_t)profile->samples, "files", list);
    pm_json_append_pretty(out, document);
}
