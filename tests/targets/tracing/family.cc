// Each way to allocate, in a function of its own that frees one block of 1,000 bytes and leaks one.
#include "../target.h"

#include <initializer_list>
#include <malloc.h>
#include <new>
#include <sys/mman.h>

extern "C" {
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void *rallocx(void *block, size_t size, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);
}

#ifndef __cpp_sized_deallocation
void operator delete(void *block, size_t size) noexcept;
#endif

constexpr size_t SIZE = 1000, PAGE = 4096;
constexpr std::align_val_t WIDE{256};
static void *volatile sink;
static volatile size_t nothing, too_much = ~size_t{0} / 2;

#define WAY(name, allocation, release)                                                             \
    OWN_FRAME static void by_##name()                                                              \
    {                                                                                              \
        for (volatile int i = 0; i < 2; i = i + 1) {                                               \
            void *block = sink = (allocation);                                                     \
            if (i == 0)                                                                            \
                release;                                                                           \
        }                                                                                          \
    }

static inline __attribute__((always_inline)) void *aligned()
{
    void *block = nullptr;
    return posix_memalign(&block, 64, SIZE) == 0 ? block : nullptr;
}

WAY(malloc, malloc(SIZE), free(block))
WAY(calloc, calloc(10, SIZE / 10), free(block))
WAY(realloc, realloc(sink = nullptr, SIZE), sink = realloc(block, nothing))
WAY(reallocarray, reallocarray(nullptr, 10, SIZE / 10), free(block))
WAY(posix_memalign, aligned(), free(block))
WAY(aligned_alloc, aligned_alloc(8, SIZE), free(block))
WAY(memalign, memalign(128, SIZE), free(block))
WAY(valloc, valloc(SIZE), free(block))
WAY(new, operator new(SIZE), operator delete(block, SIZE))
WAY(new_array, operator new[](SIZE), operator delete[](block))
WAY(new_nothrow, operator new(SIZE, std::nothrow), operator delete(block))
WAY(new_aligned, operator new(SIZE + 24, WIDE), operator delete(block, WIDE))
WAY(mallocx, mallocx(SIZE, 0), sdallocx(rallocx(block, SIZE, 0), SIZE, 0))

OWN_FRAME static void chain()
{
    void *block = nullptr;
    for (size_t size = 16; size <= 1 << 20; size *= 2)
        sink = block = realloc(block, size); // NOLINT(bugprone-suspicious-realloc-usage)
    must((sink = realloc(block, too_much)) == nullptr, "realloc");
    try {
        sink = operator new(too_much);
        must(0, "new");
    } catch (const std::bad_alloc &) {
        KEEP_FRAME();
    }
}

OWN_FRAME static void map_and_trim()
{
    auto *pages = static_cast<char *>(
        mmap(nullptr, 10 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    munmap(pages + PAGE, 2 * PAGE);
    munmap(pages + 9 * PAGE, PAGE);
    KEEP_FRAME();
}

OWN_FRAME static void map_and_move()
{
    void *pages = mmap(nullptr, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(mremap(pages, PAGE, 100 * PAGE, MREMAP_MAYMOVE), 100 * PAGE);
    KEEP_FRAME();
}

int main()
{
    for (auto *way :
         {by_malloc, by_calloc, by_realloc, by_reallocarray, by_posix_memalign, by_aligned_alloc,
          by_memalign, by_valloc, by_new, by_new_array, by_new_nothrow, by_new_aligned})
        way();
    if (mallocx)
        by_mallocx();
    chain();
    map_and_trim();
    map_and_move();
    puts(mallocx ? "jemalloc" : "other");
}
