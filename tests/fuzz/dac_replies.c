/* The input is all that pmprof-dac sends, which a target's library may have taken over. */
#include "fuzz.h"

// NOLINTNEXTLINE(bugprone-suspicious-include): to give it a socket with no helper behind it
#include "runtime/dotnet/dac.c"

#include <unistd.h>

enum { MOST_SENT = 32 << 10, READABLE = 16 };

/* It touches the buffer's end, but returns little, since nobody takes the replies. */
static gsize read_little(const PmMemory *memory G_GNUC_UNUSED, guint64 address, void *buffer,
                         gsize size)
{
    g_assert_cmpuint(size, <=, MIN(PM_WIRE_MAX_READ, G_MAXUINT64 - address));
    if (size > 0)
        ((char *)buffer)[size - 1] = 0;
    memset(buffer, 0, MIN(size, READABLE));
    return MIN(size, READABLE);
}

static void check_failure(const GError *error)
{
    g_assert_true(error->code == PM_ERROR_FAILED || error->code == PM_ERROR_UNAVAILABLE ||
                  error->code == PM_ERROR_LIMIT);
    for (const char *at = error->message; *at; at++)
        g_assert_true(g_ascii_isprint(*at));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pm_autofd int far_end = ends[1];
    g_assert_true(pm_write_all(far_end, data, MIN(size, MOST_SENT)));
    shutdown(far_end, SHUT_WR);

    const PmMemory memory = {read_little};
    g_autoptr(PmDac) dac = g_new(PmDac, 1);
    /* No process is its own child, so none gets killed. */
    *dac = (PmDac){
        .memory = &memory, .helper = getpid(), .socket = ends[0], .time_limit = PM_SECOND / 50};
    g_autoptr(json_t) question = json_object();
    while (pm_dotnet_dac_is_alive(dac)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) answer = pm_dotnet_dac_ask(dac, question, &error);
        g_assert_true(!answer != !error);
        if (error)
            check_failure(error);
    }
    return 0;
}
