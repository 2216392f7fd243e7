/*
 * Files the calling thread's pmprof samples under an experiment, for as long as it serves a
 * request. For C99 and C++11 or later, with GCC or clang on Linux. There is nothing to link.
 *
 *     pmprof_set_experiment("checkout-B");
 *     serve(request);
 *     pmprof_clear_experiment();
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef PMPROF_H
#define PMPROF_H

#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Private. A different layout gets a different name and mark, so that versions can be mixed. */
struct pmprof_tag_v1_layout {
    char mark[16];
    unsigned char length;
    char ids[255];
};

extern __thread struct pmprof_tag_v1_layout pmprof_tag_v1 __attribute__((visibility("default")));

/*
 * pmprof finds the tag by its mark, among the initial values of thread-locals. It is in a section
 * group, without which each file that includes this one would add a copy. GCC can be asked for one
 * only in assembly, which clang's link-time optimizer would not see to be thread-local.
 */
#ifdef __clang__
__thread struct pmprof_tag_v1_layout pmprof_tag_v1
    __attribute__((selectany, aligned(16))) = {"\177pmprof tag v1", 0, ""};
#else
__asm__(".ifndef pmprof_tag_v1\n"
        ".pushsection .tdata.pmprof_tag_v1,\"awTG\",%progbits,pmprof_tag_v1,comdat\n"
        ".weak pmprof_tag_v1\n"
        ".type pmprof_tag_v1,%tls_object\n"
        ".size pmprof_tag_v1,272\n"
        ".balign 16\n"
        "pmprof_tag_v1:\n"
        ".ascii \"\\177pmprof tag v1\\0\\0\"\n"
        ".zero 256\n"
        ".popsection\n"
        ".endif\n");
#endif

/* The barriers keep the compiler from dropping the store, or moving other stores across it. */
static inline void pmprof_publish_v1(size_t length)
{
    __asm__ __volatile__("" : : "r"(&pmprof_tag_v1) : "memory");
    pmprof_tag_v1.length = length & 0xff;
    __asm__ __volatile__("" : : "r"(&pmprof_tag_v1) : "memory");
}

static inline void pmprof_clear_experiment(void)
{
    pmprof_publish_v1(0);
}

/*
 * Replaces the thread's experiments with a copy of `ids`, separated by commas. Returns 0;
 * or -1, leaving the thread in none, if `ids` is longer than 255 bytes. NULL and "" mean none.
 * Do not call it from a signal handler.
 */
static inline int pmprof_set_experiment(const char *ids)
{
    size_t length = ids ? strlen(ids) : 0;
    pmprof_publish_v1(0);
    if (length > sizeof pmprof_tag_v1.ids)
        return -1;
    if (length > 0)
        memcpy(pmprof_tag_v1.ids, ids, length);
    pmprof_publish_v1(length);
    return 0;
}

#ifdef __cplusplus
}
#endif

#endif
