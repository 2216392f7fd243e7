/*
 * Loads two libraries in turn through one file, so that the address, the path and the inode stay
 * the same. With -DWORK=NAME, this is such a library.
 */
#include "../target.h"

#ifdef WORK

OWN_FRAME static void WORK(void)
{
    volatile char locals[FRAME_BYTES];
    for (int i = 0; i < 10; i++)
        locals[i] = (char)usleep(10000);
}

void run(void)
{
    WORK();
    KEEP_FRAME();
}

#else

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>

static inline __attribute__((always_inline)) void run_copy_of(const char *path)
{
    int from = open(path, O_RDONLY), to = open("loaded.so", O_WRONLY | O_CREAT, 0755);
    must(sendfile(to, from, NULL, 1 << 24) > 0, "sendfile");
    close(from);
    close(to);
    void *library = dlopen("./loaded.so", RTLD_NOW);
    must(library != NULL, "dlopen");
    ((void (*)(void))dlsym(library, "run"))();
    dlclose(library);
}

OWN_FRAME static void load_first(const char *path)
{
    run_copy_of(path);
    KEEP_FRAME();
}

OWN_FRAME static void load_second(const char *path)
{
    run_copy_of(path);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    must(argc == 3, "arguments");
    announce("ready");
    for (;;) {
        load_first(argv[1]);
        load_second(argv[2]);
    }
}

#endif
