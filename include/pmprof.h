/*
 * Files the calling thread's pmprof samples under an experiment, for as long as it serves a
 * request, and counts the requests. For C99 and C++11 or later, with GCC or clang on Linux. There
 * is nothing to link.
 *
 *     pmprof_set_experiment("checkout-B");
 *     serve(request);
 *     pmprof_count_request();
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

/*
 * Private. The counts belong to the process, so they outlive a thread. Each set of experiments has
 * a counter in each of 16 cache lines, so that threads seldom share one.
 */
struct pmprof_requests_v1_layout {
    unsigned threads, sets;
    unsigned short by_hash[508]; /* the number of a set, from 1 */
    struct {
        unsigned long long counts[16][8];
        unsigned char length;
        char ids[255];
    } set[256];
};

/* pmprof finds the counts by this mark, as it does the tag. */
struct pmprof_counter_v1_layout {
    char mark[16];
    struct pmprof_requests_v1_layout *requests;
    unsigned long line; /* this thread's, from 1 */
};

extern struct pmprof_requests_v1_layout pmprof_requests_v1 __attribute__((visibility("default")));
extern __thread struct pmprof_counter_v1_layout pmprof_counter_v1
    __attribute__((visibility("default")));

#ifdef __clang__
struct pmprof_requests_v1_layout pmprof_requests_v1
    __attribute__((selectany, aligned(64))) = {0, 0, {0}, {{{{0}}, 0, ""}}};
__thread struct pmprof_counter_v1_layout pmprof_counter_v1
    __attribute__((selectany, aligned(16))) = {"\177pmprof req v1", &pmprof_requests_v1, 0};
#else
__asm__(".ifndef pmprof_counter_v1\n"
        ".pushsection .bss.pmprof_requests_v1,\"awG\",%nobits,pmprof_requests_v1,comdat\n"
        ".weak pmprof_requests_v1\n"
        ".type pmprof_requests_v1,%object\n"
        ".size pmprof_requests_v1,328704\n"
        ".balign 64\n"
        "pmprof_requests_v1:\n"
        ".zero 328704\n"
        ".popsection\n"
        ".pushsection .tdata.pmprof_counter_v1,\"awTG\",%progbits,pmprof_counter_v1,comdat\n"
        ".weak pmprof_counter_v1\n"
        ".type pmprof_counter_v1,%tls_object\n"
        ".size pmprof_counter_v1,32\n"
        ".balign 16\n"
        "pmprof_counter_v1:\n"
        ".ascii \"\\177pmprof req v1\\0\\0\"\n"
        ".dc.a pmprof_requests_v1\n"
        ".balign 16\n"
        ".popsection\n"
        ".endif\n");
#endif

static inline unsigned char pmprof_byte_v1(const char *text, unsigned at)
{
    unsigned char byte;
    memcpy(&byte, text + at, 1);
    return byte;
}

/* The number of the thread's set of experiments, from 1; or 0 if there is no room for it. */
static inline unsigned pmprof_find_set_v1(struct pmprof_requests_v1_layout *all)
{
    const struct pmprof_tag_v1_layout *tag = &pmprof_tag_v1;
    unsigned at = 0, i;
    for (i = 0; i < tag->length; i++)
        at = at * 31 + pmprof_byte_v1(tag->ids, i);
    for (;; at++) {
        unsigned short *place = &all->by_hash[at % 508];
        unsigned short number = __atomic_load_n(place, __ATOMIC_ACQUIRE), none = 0;
        if (number == 0) {
            if (__atomic_load_n(&all->sets, __ATOMIC_RELAXED) > 256)
                return 0;
            number = __atomic_add_fetch(&all->sets, 1, __ATOMIC_RELAXED) & 0xffff;
            if (number > 256)
                return 0;
            memcpy(all->set[number - 1].ids, tag->ids, tag->length);
            all->set[number - 1].length = tag->length;
            /* If another thread takes the place first, pmprof adds up the two. */
            __atomic_compare_exchange_n(place, &none, number, 0, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST);
            return number;
        }
        for (i = 0; i < tag->length && all->set[number - 1].ids[i] == tag->ids[i]; i++)
            continue;
        if (i == tag->length && all->set[number - 1].length == i)
            return number;
    }
}

/*
 * Counts one request under the thread's present experiments. It takes no lock, and makes no system
 * call. A process can count under 256 different values of pmprof_set_experiment.
 */
static inline void pmprof_count_request(void)
{
    struct pmprof_counter_v1_layout *own = &pmprof_counter_v1;
    unsigned number;
    /* A link-time optimizer must not see that nothing reads the mark or the counts. */
    __asm__ __volatile__("" : "+r"(own));
    number = pmprof_find_set_v1(own->requests);
    if (own->line == 0)
        own->line = __atomic_fetch_add(&own->requests->threads, 1, __ATOMIC_RELAXED) % 16 + 1;
    if (number != 0)
        __atomic_fetch_add(&own->requests->set[number - 1].counts[own->line - 1][0], 1,
                           __ATOMIC_RELAXED);
}

#ifdef __cplusplus
}
#endif

#endif
