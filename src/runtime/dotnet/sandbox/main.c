/* pmprof-dac: answers pmprof's questions about a .NET process, with that runtime's own library. */
#include "base/error.h"
#include "runtime/dotnet/dac_protocol.h"
#include "runtime/dotnet/detect.h"
#include "runtime/dotnet/sandbox/connection.h"
#include "runtime/dotnet/sandbox/question.h"
#include "runtime/dotnet/sandbox/sandbox.h"
#include "runtime/dotnet/sandbox/target.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/stat.h>

enum { PROCESS_ATTACH = 1 };

static json_t *start(PmDacSession *session, json_t *question, GError **error)
{
    static const PmGuid process = {
        0x5c552ab6, 0xfc09, 0x4cb3, {0x8e, 0x36, 0x22, 0xfa, 0x03, 0xc7, 0x98, 0xb7}};
    static const PmGuid sos = {
        0x436f00f2, 0xb42a, 0x4b9f, {0x87, 0x0c, 0xe7, 0x3d, 0xb6, 0x6a, 0xe9, 0x30}};
    json_int_t base;
    if (!pm_json_unpack(question, "the question", error, "{sI}", "base", &base))
        return NULL;
    void *library = pm_dotnet_sandbox_load(error);
    if (!library)
        return NULL;
    int (*attach)(void *, guint32, void *) = dlsym(library, "DllMain");
    PmResult (*create)(const PmGuid *, void *, void **) = dlsym(library, "CLRDataCreateInstance");
    if (!attach || !create || !attach(library, PROCESS_ATTACH, NULL)) {
        pm_fail(error, PM_ERROR_FAILED, "its " PM_DOTNET_DAC " does not start");
        return NULL;
    }
    PmResult result = create(&process, pm_dotnet_target_get((guint64)base), &session->process);
    if (result >= 0 && (session->sos = pm_dotnet_com_query(session->process, &sos)))
        return json_object();
    pm_fail(error, PM_ERROR_FAILED, "its " PM_DOTNET_DAC " cannot read it (error 0x%08x)",
            (guint32)result);
    return NULL;
}

typedef struct {
    const char *name;
    PmDacAnswer *answer;
    gboolean freshens_itself; /* else the session is freshened before */
} Question;

static const Question *look_up(const char *name)
{
    static const Question known[] = {
        {"code", pm_dotnet_sos_answer_code, TRUE}, {"type", pm_dotnet_sos_answer_type},
        {"fields", pm_dotnet_sos_answer_fields},   {"threads", pm_dotnet_sos_answer_threads},
        {"stack", pm_dotnet_sos_answer_stack},     {"handles", pm_dotnet_sos_answer_handles},
        {"statics", pm_dotnet_sos_answer_statics},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_strcmp0(known[i].name, name) == 0)
            return &known[i];
    return NULL;
}

static json_t *answer(PmDacSession *session, json_t *question, GError **error)
{
    if (!session->sos)
        return start(session, question, error);
    const char *name = json_string_value(json_object_get(question, "ask"));
    const Question *known = look_up(name);
    if (!known) {
        pm_fail(error, PM_ERROR_FAILED, PM_DAC_PROGRAM " is of another version than pmprof");
        return NULL;
    }
    if (!known->freshens_itself)
        pm_dotnet_dac_session_freshen(session);
    return known->answer(session, question, error);
}

int main(void)
{
    struct stat input;
    if (fstat(PM_WIRE_SOCKET_FD, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs(PM_DAC_PROGRAM ": only pmprof's commands run this program\n", stderr);
        return 2;
    }
    PmDacSession session = {.memory = &pm_dotnet_connection_memory};
    for (;;) {
        gboolean is_changed;
        g_autoptr(json_t) question = pm_dotnet_connection_next_question(&is_changed);
        session.is_stale |= is_changed && session.sos;
        pm_dotnet_target_set_threads(json_object_get(question, "threads"));
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) reply = answer(&session, question, &error);
        pm_dotnet_connection_reply(reply, error);
    }
}
