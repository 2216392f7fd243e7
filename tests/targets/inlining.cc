// Waits below functions of internal linkage. -DINLINE=always_inline or noinline says how they are
// built.
#include "target.h"

#include <array>
#include <string>
#include <tuple>

#ifndef INLINE
#define INLINE always_inline
#endif
#define STEP __attribute__((INLINE))

OWN_FRAME static void rest()
{
    announce("ready");
    pause();
    KEEP_FRAME();
}

namespace depot
{
extern "C" STEP inline void weigh()
{
    rest();
    KEEP_FRAME();
}

namespace
{
enum class Mode { QUICK, CAREFUL };
struct Parcel {
    STEP explicit operator unsigned long() const
    {
        weigh();
        KEEP_FRAME();
        return 1;
    }
};

template <typename Item, Mode mode, unsigned long count> struct Shelf {
    STEP std::string label()
    {
        volatile unsigned long weight = static_cast<unsigned long>(Parcel());
        return std::string(weight, 'x');
    }
};
} // namespace

template <typename Task, typename... Arguments>
STEP inline void run(Task task, Arguments... arguments)
{
    task(arguments...);
    KEEP_FRAME();
}

STEP static inline void sort(const char *const *, void (*)(int), std::array<short, 2> &)
{
    struct Clerk {
        STEP void fetch()
        {
            Shelf<std::tuple<const Parcel *, long>, Mode::CAREFUL, 3>().label();
            KEEP_FRAME();
        }
    };
    run(
        [](const auto &, unsigned) STEP {
            Clerk().fetch();
            KEEP_FRAME();
        },
        1.5, 2U);
    KEEP_FRAME();
}
} // namespace depot

int main()
{
    depot::run([]() STEP { KEEP_FRAME(); });
    depot::run([]() STEP {
        [](int) STEP {
            std::array<short, 2> bins{};
            depot::sort(nullptr, nullptr, bins);
            KEEP_FRAME();
        }(1);
        KEEP_FRAME();
    });
    KEEP_FRAME();
}
