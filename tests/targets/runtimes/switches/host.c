/* Runs the Go program beside it, as a library. */
#include "../../target.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    must(library != NULL, "dlopen");
    void (*compute)(void) = (void (*)(void))dlsym(library, "computeInLibrary");
    announce("ready");
    compute();
}
