#include "runtime/dotnet/sandbox/connection.h"

#include "base/error.h"
#include "base/file.h"
#include "runtime/dotnet/dac_protocol.h"

#include <string.h>
#include <unistd.h>

enum { PAGE = 4096, CACHED_PAGES = 4096 };

typedef struct {
    guint64 address, epoch;
    gboolean is_readable;
    guint8 bytes[PAGE];
} Page;

static Page *pages[CACHED_PAGES];
static guint64 epoch;

static void receive(void *data, gsize size)
{
    for (char *at = data, *end = at + size; at < end;) {
        ssize_t got = read(PM_WIRE_SOCKET_FD, at, (gsize)(end - at));
        if (got <= 0)
            _exit(0);
        at += got;
    }
}

static void transmit(const void *data, gsize size)
{
    if (!pm_write_all(PM_WIRE_SOCKET_FD, data, size))
        _exit(0);
}

static gsize fetch(guint64 address, void *buffer, gsize size)
{
    PmWireHeader header = {PM_WIRE_READ, (guint32)size, address};
    transmit(&header, sizeof header);
    receive(&header, sizeof header);
    receive(buffer, header.size);
    return header.size;
}

static const Page *page_at(guint64 address)
{
    Page **slot = &pages[address / PAGE % CACHED_PAGES];
    if (*slot && (*slot)->address == address && (*slot)->epoch == epoch)
        return *slot;
    Page *page = *slot = *slot ? *slot : g_new(Page, 1);
    page->address = address;
    page->epoch = epoch;
    page->is_readable = fetch(address, page->bytes, PAGE) == PAGE;
    return page;
}

static gsize read_piece(guint64 address, void *buffer, gsize size)
{
    if (size > PAGE)
        return fetch(address, buffer, MIN(size, PM_WIRE_MAX_READ));
    gsize offset = address % PAGE;
    const Page *page = page_at(address - offset);
    /* A copy of a stack may begin within a page. */
    if (!page->is_readable)
        return fetch(address, buffer, size);
    size = MIN(size, PAGE - offset);
    memcpy(buffer, page->bytes + offset, size);
    return size;
}

static gsize read_memory(const PmMemory *memory G_GNUC_UNUSED, guint64 address, void *buffer,
                         gsize size)
{
    gsize done = 0;
    for (gsize got = 1; got > 0 && done < size; done += got)
        got = read_piece(address + done, (char *)buffer + done, size - done);
    return done;
}

const PmMemory pm_dotnet_connection_memory = {read_memory};

json_t *pm_dotnet_connection_next_question(gboolean *is_changed)
{
    PmWireHeader header;
    receive(&header, sizeof header);
    g_autofree char *text = g_malloc(header.size);
    receive(text, header.size);
    *is_changed = header.number != epoch;
    epoch = header.number;
    return pm_json_parse(text, header.size, NULL);
}

static void send_text(PmWireKind kind, guint64 number, const char *text, gsize size)
{
    transmit(&(PmWireHeader){kind, (guint32)size, number}, sizeof(PmWireHeader));
    transmit(text, size);
}

static void send_failure(int code, const char *message)
{
    send_text(PM_WIRE_FAILURE, (guint64)code, message, MIN(strlen(message), PM_WIRE_MAX_FAILURE));
}

void pm_dotnet_connection_reply(const json_t *answer, const GError *error)
{
    g_autoptr(GString) text = answer ? pm_json_compact(answer) : NULL;
    if (!text)
        send_failure(error ? error->code : PM_ERROR_FAILED, error ? error->message : "no answer");
    else if (text->len > PM_WIRE_MAX_ANSWER)
        send_failure(PM_ERROR_LIMIT, "an answer about it is past the limit of 64 MiB");
    else
        send_text(PM_WIRE_ANSWER, 0, text->str, text->len);
}
