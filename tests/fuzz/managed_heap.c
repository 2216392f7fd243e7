/*
 * The walker of .NET heaps. This file is linked in place of runtime/dotnet/dac.c, and takes
 * pmprof-dac's answers from the image's text: a line "QUESTION NUMBER JSON" for each. The number is
 * that of the type, the object or the thread that is asked about; an answer with 0 serves for all
 * others.
 */
#include "heap_queries.h"
#include "image.h"

#include "base/error.h"
#include "runtime/dotnet/dac.h"

struct PmDac {
    const char *answers;
};

PmDac *pm_dotnet_dac_start(const PmProcess *process, const PmMaps *maps G_GNUC_UNUSED,
                           const PmMemory *memory G_GNUC_UNUSED, gint64 time_limit G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return g_memdup2(&(PmDac){((const FuzzImage *)process->offline)->text}, sizeof(PmDac));
}

void pm_dotnet_dac_stop(PmDac *dac)
{
    g_free(dac);
}

void pm_dotnet_dac_forget(PmDac *dac G_GNUC_UNUSED, const PmMemory *memory G_GNUC_UNUSED)
{
}

gboolean pm_dotnet_dac_is_alive(const PmDac *dac G_GNUC_UNUSED)
{
    return TRUE;
}

static const char *find_answer(const PmDac *dac, const char *name, json_int_t number)
{
    g_autofree char *key = g_strdup_printf("\n%s %lld ", name, number);
    const char *line = strstr(dac->answers, key);
    return line ? line + strlen(key) : NULL;
}

json_t *pm_dotnet_dac_ask(PmDac *dac, const json_t *question, GError **error)
{
    const char *name = json_string_value(json_object_get(question, "ask"));
    const json_t *about = json_object_get(question, "type")
                              ?: json_object_get(question, "object")
                                     ?: json_object_get(question, "tid");
    const char *text =
        find_answer(dac, name, json_integer_value(about)) ?: find_answer(dac, name, 0);
    json_t *answer = text ? pm_json_parse(text, strcspn(text, "\n"), NULL) : NULL;
    if (!answer)
        pm_fail(error, PM_ERROR_UNAVAILABLE, "no answer");
    return answer;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(FuzzImage) image = {0};
    if (fuzz_image_init(&image, data, size))
        fuzz_heap_queries(&image.target, FALSE);
    return 0;
}
