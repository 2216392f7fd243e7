/*
 * Linked with --wrap=secure_getenv, this has Debian's jemalloc read the variable that $VARIABLE
 * names, as one does that was built with --with-jemalloc-prefix.
 */
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses the
// name
char *__wrap_secure_getenv(const char *name);

char *__wrap_secure_getenv(const char *name)
{
    return getenv(strcmp(name, "MALLOC_CONF") == 0 ? getenv("VARIABLE") : name);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
