/* Asks for a cache line that is about to be written. It uses no library. */
#pragma once

static inline void pm_prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
    /* The compiler would ask only to read it. Processors that lack this do nothing. */
    __asm__("prefetchw %0" ::"m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}
