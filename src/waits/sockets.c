#include "waits/sockets.h"

#include "base/file.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

/* The columns of /proc/net/tcp and its like, and of /proc/net/unix. */
enum { LOCAL = 1, REMOTE, INET_INODE = 9, UNIX_INODE = 6, UNIX_PATH, COLUMNS = 10 };

void pm_socket_deinit(PmSocket *socket)
{
    g_free(socket->address);
    g_free(socket->peer);
}

GHashTable *pm_sockets_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
}

static void add_row(GHashTable *table, char *line, gboolean is_unix)
{
    const char *column[COLUMNS] = {0};
    char *rest = NULL;
    for (int i = 0; i < COLUMNS; i++)
        column[i] = strtok_r(i == 0 ? line : NULL, is_unix && i == UNIX_PATH ? "" : " ", &rest);
    if (is_unix && column[UNIX_PATH])
        g_hash_table_insert(table, g_strdup(column[UNIX_INODE]), g_strdup(column[UNIX_PATH]));
    if (is_unix || !column[INET_INODE])
        return;
    g_autofree char *ends = g_strjoin(" ", column[LOCAL], column[REMOTE], NULL);
    g_hash_table_insert(table, g_strdup(column[INET_INODE]), g_strdup(ends));
    g_hash_table_insert(table, g_strdup(ends), g_strdup(column[INET_INODE]));
}

/* From an inode to its path or to "LOCAL REMOTE", and from that to the inode. */
static const char *look_up(GHashTable *tables, const PmProcess *process, const char *file,
                           const char *key)
{
    GHashTable *table = g_hash_table_lookup(tables, file);
    if (!table) {
        table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(tables, (void *)file, table);
        g_autoptr(GString) text = pm_process_read_file(process, file);
        for (char *cursor = text ? text->str : NULL, *line;
             text && (line = pm_text_next_line(&cursor));)
            add_row(table, line, g_str_equal(file, "net/unix"));
    }
    return g_hash_table_lookup(table, key);
}

/* "0100007F:1F90" has the address in words of the processor's byte order. NULL for port 0. */
static char *format_address(const char *hex)
{
    enum { WORD_DIGITS = 8 };
    guint32 words[4] = {0};
    gsize count = MIN(strcspn(hex, ":") / WORD_DIGITS, G_N_ELEMENTS(words));
    for (gsize i = 0; i < count; i++) {
        g_autofree char *digits = g_strndup(hex + i * WORD_DIGITS, WORD_DIGITS);
        words[i] = (guint32)strtoul(digits, NULL, 16);
    }
    const char *colon = strchr(hex, ':');
    unsigned long port = colon ? strtoul(colon + 1, NULL, 16) : 0;
    char text[INET6_ADDRSTRLEN] = "";
    inet_ntop(count == 1 ? AF_INET : AF_INET6, words, text, sizeof text);
    return port == 0 ? NULL : g_strdup_printf(count == 1 ? "%s:%lu" : "[%s]:%lu", text, port);
}

static PmSocket find_inet(GHashTable *tables, const PmProcess *process, const char *file,
                          const char *inode)
{
    g_auto(GStrv) ends = g_strsplit(look_up(tables, process, file, inode) ?: "", " ", 2);
    if (g_strv_length(ends) < 2)
        return (PmSocket){0};
    g_autofree char *reversed = g_strjoin(" ", ends[1], ends[0], NULL);
    return (PmSocket){format_address(ends[0]), format_address(ends[1]),
                      strtoull(look_up(tables, process, file, reversed) ?: "", NULL, 10)};
}

/* sock_diag knows only the sockets of pmprof's own network namespace. */
static guint64 find_unix_peer(guint64 inode)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req request;
    } question = {
        {sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
        {AF_UNIX, .udiag_ino = (guint32)inode, UDIAG_SHOW_PEER, {G_MAXUINT32, G_MAXUINT32}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg socket;
        struct rtattr attribute;
        guint32 peer;
    } answer = {0};
    pm_autofd int link = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    return send(link, &question, sizeof question, 0) > 0 &&
                   recv(link, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                   answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                   answer.attribute.rta_type == UNIX_DIAG_PEER
               ? answer.peer
               : 0;
}

PmSocket pm_sockets_find(GHashTable *tables, const PmProcess *process, const char *path,
                         guint64 inode)
{
    static const char *const files[][2] = {
        {"TCP", "net/tcp"}, {"TCPv6", "net/tcp6"}, {"UDP", "net/udp"}, {"UDPv6", "net/udp6"}};
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    g_autofree char *key = g_strdup_printf("%lu", inode);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        if (g_str_equal(protocol, files[i][0]))
            return find_inet(tables, process, files[i][1], key);
    if (!g_str_has_prefix(protocol, "UNIX"))
        return (PmSocket){0};
    guint64 peer = find_unix_peer(inode);
    g_autofree char *peer_key = g_strdup_printf("%lu", peer);
    return (PmSocket){g_strdup(look_up(tables, process, "net/unix", key)),
                      g_strdup(look_up(tables, process, "net/unix", peer_key)), peer};
}
