#include "fuzz.h"

#include "base/file.h"

GString *fuzz_string(const uint8_t *data, size_t size)
{
    return g_string_new_len((const char *)data, (gssize)size);
}

const char *fuzz_file(const void *data, size_t size)
{
    static int fd = -1;
    static char path[32];
    pm_close(&fd);
    fd = pm_memory_file(data, size, NULL);
    g_assert_cmpint(fd, >=, 0);
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

gboolean fuzz_takes(size_t size, guint step, guint steps)
{
    return !LLVMFuzzerMutate || size % steps == step;
}
