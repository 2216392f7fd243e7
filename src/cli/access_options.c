#include "cli/options.h"
#include "cli/values.h"
#include "upload/client.h"

const PmOption pm_access_options[] = {
    {"token-file", "FILE", pm_parse_text, offsetof(PmAccess, token_file),
     "Holds the collector's token (default: the value of $PMPROF_TOKEN)"},
    {"ca-file", "FILE", pm_parse_text, offsetof(PmAccess, ca_file),
     "Trust these certificate authorities for https, and not the system's"},
    {0},
};
