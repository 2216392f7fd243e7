/* pprof, plain and gzipped. */
#include "profiles.h"

#include "base/gzip.h"

#include <string.h>

/* No change to packed data would get past its checksum, so some inputs are packed here. */
static void try_packed(const uint8_t *data, size_t size)
{
    g_autoptr(GString) packed = pm_gzip_quickly((const char *)data, size);
    g_autoptr(GString) again = pm_gunzip(packed->str, packed->len, size, NULL);
    g_assert_cmpmem(again->str, again->len, data, size);
    fuzz_import((const uint8_t *)packed->str, packed->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* All else would be read as text, which has harnesses of its own. */
    if (!memchr(data, '\0', size))
        return 0;
    fuzz_import(data, size);
    if (fuzz_takes(size, 0, 31))
        try_packed(data, size);
    return 0;
}
