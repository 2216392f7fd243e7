// Threads wait in the same functions, which are inlined for some and called by others.
#include "target.h"

#define INLINED __attribute__((always_inline))

static pthread_barrier_t barrier;

OWN_FRAME static void rest()
{
    if (pthread_barrier_wait(&barrier) != 0)
        announce("ready");
    pause();
    KEEP_FRAME();
}

namespace
{
struct Door {
    INLINED static void *open(void *)
    {
        rest();
        KEEP_FRAME();
        return nullptr;
    }
};

// It has no copy, so minimal debug information does not tell whose `open` it is.
struct Latch {
    INLINED static void open()
    {
        Door::open(nullptr);
        KEEP_FRAME();
    }
};

struct Gate {
    INLINED static void *open(void *)
    {
        Latch::open();
        KEEP_FRAME();
        return &barrier;
    }
};
} // namespace

int main()
{
    pthread_barrier_init(&barrier, nullptr, 3);
    start_thread(Door::open, nullptr);
    start_thread(Gate::open, nullptr);
    Gate::open(nullptr);
    KEEP_FRAME();
    return 0;
}
