// Threads that wait below C++ functions with awkward names, some of them inlined.
#include "target.h"

#include <atomic>
#include <map>

static std::atomic<int> arrived;

namespace shop
{
template <typename Key, typename Value> struct Cache {
    __attribute__((always_inline)) void await(const std::map<Key, Value> &)
    {
        arrived++;
        for (;;)
            pause();
    }
    OWN_FRAME void operator()(const std::map<Key, Value> &entries)
    {
        await(entries);
    }
};
} // namespace shop

namespace
{
OWN_FRAME void hidden(int)
{
    shop::Cache<int, int>()({});
    KEEP_FRAME();
}

OWN_FRAME void *run(void *)
{
    auto callback = [](int value) OWN_FRAME {
        hidden(value);
        KEEP_FRAME();
    };
    callback(1);
    KEEP_FRAME();
    return nullptr;
}
} // namespace

int main()
{
    start_thread(run, nullptr);
    while (arrived < 1)
        usleep(1000);
    announce("ready");
    for (;;)
        pause();
}
