/* Runs in each program of a bundle, before its main. */
#include "bundle.h"

#include <nss.h>

__attribute__((constructor)) static void settle_in(void)
{
    /* A command that pmprof starts gets the environment that pmprof was given. */
    rename_variable(HIDDEN_PRELOAD, "LD_PRELOAD");
    /* The image's nsswitch.conf may name modules that need the image's libc. */
    __nss_configure_lookup("hosts", "files dns");
}
