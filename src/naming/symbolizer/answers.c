#include "naming/symbolizer/answers.h"

#include "base/error.h"
#include "profile/stack.h"
#include "symbols/binary.h"

static const PmChannel *parent;

json_t *pm_symbolizer_identify(int fd)
{
    g_autoptr(PmElfFile) file = pm_elf_file_open(fd);
    return json_pack("{ss*}", "build_id", file ? file->build_id : NULL);
}

static int request_file(json_t *request)
{
    int fd = -1;
    if (pm_channel_send(parent, request, -1))
        json_decref(pm_channel_receive(parent, &fd));
    return fd;
}

static int request_candidate(const char *key, guint index)
{
    json_t *request = json_pack("{ss si}", "open", key, "index", index);
    return request ? request_file(request) : -1;
}

static int request_fetch(const char *build_id)
{
    return request_file(json_pack("{ss}", "fetch", build_id));
}

static gboolean has_section(const PmElfFile *file, const char *name)
{
    GElf_Shdr header;
    return pm_elf_file_section(file, name, &header) != NULL;
}

/* The code has the unwind table, the PLT and Go's names. A debug file is then found for it. */
static int rank(const PmElfFile *file, const char *build_id)
{
    if (!file || g_strcmp0(file->build_id, build_id) != 0)
        return 0;
    return 1 + has_section(file, ".debug_info") + 2 * has_section(file, ".text");
}

/* Takes `fd`, and leaves the better of the two files in `*best`. */
static void consider(PmElfFile **best, int fd, const char *build_id)
{
    g_autoptr(PmElfFile) other = pm_elf_file_open(fd);
    if (rank(other, build_id) > rank(*best, build_id)) {
        PmElfFile *worse = *best;
        *best = other;
        other = worse;
    }
}

static PmBinary *open_build(const char *build_id)
{
    static const PmDebugFileBroker broker = {request_candidate, request_fetch};
    static PmBinaries *binaries;
    pm_debug_files_use_broker(&broker);
    PmElfFile *file = NULL;
    int fd;
    for (guint i = 0; (fd = request_candidate(build_id, i)) >= 0; i++)
        consider(&file, fd, build_id);
    if (!file)
        consider(&file, request_fetch(build_id), build_id);
    if (!file)
        return NULL;
    /* eu-strip leaves the binary's segments in a debug file, where they lead to other bytes. */
    if (!has_section(file, ".text"))
        g_array_set_size(file->segments, 0);
    binaries = pm_binaries_create(NULL);
    return pm_binaries_adopt(binaries, file, NULL, build_id);
}

/* The pool makes the text valid, and cuts it, as in a capture. */
static json_t *encode(const GArray *positions, PmPool *pool)
{
    json_t *calls = json_array();
    for (guint i = 0; i < positions->len; i++) {
        const PmPosition *position = &g_array_index(positions, PmPosition, i);
        json_array_append_new(calls, json_pack("[s? s? i]", pm_pool_text(pool, position->function),
                                               pm_pool_text(pool, position->file), position->line));
    }
    return calls;
}

json_t *pm_symbolizer_describe(const PmChannel *channel, const json_t *question, GError **error)
{
    static PmBinary *binary;
    parent = channel;
    const char *build_id = pm_json_text(question, "describe");
    if (!binary && !(binary = open_build(build_id))) {
        pm_fail(error, PM_ERROR_INVALID, "its debug file is damaged, or is of another build");
        return NULL;
    }
    g_autoptr(PmPool) pool = pm_pool_create();
    const json_t *addresses = json_object_get(question, "addresses");
    json_t *all = json_array();
    for (gsize i = 0; i < json_array_size(addresses); i++) {
        guint64 address = (guint64)json_integer_value(json_array_get(addresses, i));
        g_autoptr(GArray) positions = pm_binary_describe(binary, NULL, build_id, address);
        json_array_append_new(all, encode(positions, pool));
    }
    return json_pack("{so}", "calls", all);
}
