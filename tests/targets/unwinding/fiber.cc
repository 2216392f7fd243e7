// A fiber of Boost.Context that rests, or with an argument switches to and fro.
#include "../target.h"

#include <boost/context/fiber.hpp>

using boost::context::fiber;

OWN_FRAME static void in_fiber(fiber &caller, bool switches)
{
    announce("ready");
    for (;;) {
        if (switches)
            caller = std::move(caller).resume();
        else
            pause();
    }
}

int main(int argc, char **)
{
    fiber other{[argc](fiber &&caller) {
        in_fiber(caller, argc > 1);
        return std::move(caller);
    }};
    for (;;)
        other = std::move(other).resume();
}
