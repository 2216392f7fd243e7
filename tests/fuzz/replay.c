/* NAME [FILE...]: gives a harness these files, or else its corpus, without libFuzzer. Prints TAP.
 */
#include "fuzz.h"

#include <glob.h>
#include <stdio.h>

static void replay(const char *path)
{
    g_autofree char *content = NULL;
    gsize size;
    g_autoptr(GError) error = NULL;
    g_file_get_contents(path, &content, &size, &error);
    g_assert_no_error(error);
    printf("# %s\n", path);
    fflush(stdout);
    /* With nothing after the last byte, so that a sanitizer sees a read of it. */
    g_autofree uint8_t *input = size > 0 ? g_memdup2(content, size) : g_malloc(1);
    LLVMFuzzerTestOneInput(input, size);
}

int main(int argc, char **argv)
{
    g_autofree char *name = g_path_get_basename(argv[0]);
    g_set_prgname(name);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);

    const char *top = g_getenv("srcdir");
    g_autofree char *pattern = g_strdup_printf("%s/tests/fuzz/corpus/%s/*", top ? top : ".", name);
    glob_t corpus = {0};
    if (argc == 1 && glob(pattern, 0, NULL, &corpus) != 0) {
        printf("Bail out! nothing matches %s\n", pattern);
        return 1;
    }
    printf("1..1\n");
    for (char **path = argc > 1 ? argv + 1 : corpus.gl_pathv; *path; path++)
        replay(*path);
    printf("ok 1 - %s withstands every kept input\n", name);
    globfree(&corpus);
    return 0;
}
