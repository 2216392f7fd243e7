#include "cli/pyroscope_options.h"

#include "cli/values.h"
#include "upload/pyroscope/upload.h"

static gboolean parse_api(const char *text, void *field, GError **error)
{
    static const char *const names[] = {
        [PM_PYROSCOPE_PUSH] = "push", [PM_PYROSCOPE_INGEST] = "ingest"};
    return pm_parse_choice(text, names, G_N_ELEMENTS(names), field, error);
}

#define FIELD(name) offsetof(PmPyroscopeSettings, name)

const PmOption pm_pyroscope_options[] = {
    {"pyroscope", "URL", pm_parse_text, FIELD(url),
     "Send cpu, wall and heap profiles to this Pyroscope server"},
    {"pyroscope-api", "API", parse_api, FIELD(api), "push (the default) or ingest"},
    {"pyroscope-tenant", "ID", pm_parse_text, FIELD(tenant), "The tenant, sent as X-Scope-OrgID"},
    {"pyroscope-user", "NAME", pm_parse_text, FIELD(user), "The user, for Basic authentication"},
    {"pyroscope-password-file", "FILE", pm_parse_text, FIELD(password_file),
     "Holds that user's password (default: the value of $PMPROF_PYROSCOPE_PASSWORD)"},
    {"pyroscope-ca-file", "FILE", pm_parse_text, FIELD(ca_file),
     "Trust these certificate authorities for Pyroscope, and not the system's"},
    {"pyroscope-max-age", "DURATION", pm_parse_duration, FIELD(max_age),
     "Count older captures instead of sending them (default 1h)"},
    {"pyroscope-max-size", "SIZE", pm_parse_size, FIELD(max_size),
     "The largest profile to send, before compression (default 1M)"},
    {0},
};
