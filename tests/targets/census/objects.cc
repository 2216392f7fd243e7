// Holds C++ objects: objects [SESSIONS].
#include "../target.h"

#include <memory>
#include <string>
#include <vector>

namespace shop
{
struct Base {
    virtual ~Base() = default;
};
struct Listener {
    virtual void notify()
    {
    }
    virtual ~Listener() = default;
};
struct Session : Base {
    Session *previous = nullptr;
    long number = 0;
};
struct Cart : Base, Listener {
    std::string owner = "the cart of a customer";
};
template <typename Key, int Size> struct Cache : Base {
    Key keys[Size] = {};
};
std::vector<Session *> sessions;
Listener *listener;
} // namespace shop

namespace
{
struct Hidden : shop::Base {
};
std::vector<std::unique_ptr<shop::Base>> others;
} // namespace

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1, 1000);
    shop::sessions.reserve(count + 500);
    for (long i = 0; i < count + 500; i++) {
        shop::sessions.push_back(new shop::Session);
        shop::sessions[i]->previous = shop::sessions[i / 2];
    }
    shop::listener = new shop::Cart;
    for (int i = 0; i < 7; i++)
        others.emplace_back(new shop::Cache<int, 30>);
    others.emplace_back(new Hidden);
    announce("built");
    for (; static_cast<long>(shop::sessions.size()) > count; shop::sessions.pop_back())
        delete shop::sessions.back();
    announce("ready");
    for (;;)
        pause();
}
