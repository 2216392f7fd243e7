#include "base/listen.h"
#include "base/log.h"
#include "cli/backend_options.h"
#include "cli/options.h"
#include "cli/values.h"
#include "collector/server.h"

#include <signal.h>

typedef struct {
    char *listen;
    PmBackendChoice store;
} Settings;

static const PmOption options[] = {
    {"listen", "ADDRESS", pm_parse_text, offsetof(Settings, listen),
     "HOST:PORT; port 0 takes a free one (default 127.0.0.1:4680)"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-collector",
    .intro = "Examples:\n"
             "  pmprof-collector --db fleet.db\n"
             "  pmprof-collector --listen 127.0.0.1:4680 --db fleet.db\n\n"
             "Receives the uploads of pmprof-daemon, and answers pmprof-diff --server.",
    .groups = (const PmOptionGroup[]){{NULL, options, 0},
                                      {"Store:", pm_backend_options, offsetof(Settings, store)},
                                      {0}},
};

static gboolean serve(const Settings *settings, GError **error)
{
    sigset_t enders;
    sigemptyset(&enders);
    sigaddset(&enders, SIGINT);
    sigaddset(&enders, SIGTERM);
    sigprocmask(SIG_BLOCK, &enders, NULL);
    signal(SIGPIPE, SIG_IGN);

    PmListener listener;
    if (!pm_listen(settings->listen ? settings->listen : "127.0.0.1:4680", &listener, error))
        return FALSE;
    g_autofree char *url = listener.url;
    g_autoptr(PmBackend) backend = pm_backend_choice_open(&settings->store, error);
    g_autoptr(PmIntakeQueue) intake = backend ? pm_intake_start(backend, 0) : NULL;
    PmApi api = {backend, intake};
    PmServer *server = intake ? pm_server_start(listener.fd, &api, error) : NULL;
    if (!server)
        return FALSE;
    pm_log("listening on %s with the store %s", url, backend->place);
    if (!listener.is_loopback)
        pm_log("anyone who can reach that address can read and add profiles");
    while (sigwaitinfo(&enders, NULL) < 0)
        continue;
    pm_server_stop(server);
    return TRUE;
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    Settings settings = {0};
    g_autoptr(GError) error = NULL;
    gboolean served = pm_command_line_apply(&line, &settings, &error) && serve(&settings, &error);
    g_free(settings.listen);
    pm_backend_choice_deinit(&settings.store);
    return served ? 0 : pm_exit_status_of(error);
}
