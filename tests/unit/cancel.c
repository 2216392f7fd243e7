#include "units.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/file.h"
#include "net/http_client.h"

#include <netinet/in.h>
#include <poll.h>
#include <string.h>

static gboolean is_readable(void *fd)
{
    return poll(&(struct pollfd){*(int *)fd, POLLIN}, 1, 0) > 0;
}

static void *ask(void *data G_GNUC_UNUSED)
{
    return GINT_TO_POINTER(pm_is_cancelled());
}

TEST(cancelling_cuts_a_request_that_has_no_answer_and_reaches_helper_threads)
{
    pm_autofd int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    assert_int_equal(listen(listener, 1), 0);
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u", ntohs(address.sin_port));
    g_autoptr(PmHttp) http = pm_http_create(url, &(PmHttpSettings){60 * PM_SECOND});
    g_autoptr(PmHttp) copy = pm_http_copy(http);

    /* It is cancelled once it has connected. */
    pm_cancel_arm(is_readable, &listener);
    assert_false(pm_is_cancelled());
    g_auto(PmHttpAnswer) answer = {0};
    g_autoptr(GError) error = NULL;
    assert_false(pm_http_send(copy, &(PmHttpRequest){"/"}, &answer, &error));
    assert_non_null(strstr(error->message, "cancelled"));
    assert_non_null(g_thread_join(pm_cancel_thread_new("helper", ask, NULL, NULL)));
    assert_null(g_thread_join(g_thread_new("stranger", ask, NULL)));
    pm_cancel_disarm();
    assert_false(pm_is_cancelled());
}
