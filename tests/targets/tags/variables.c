/* A variable of each kind, for the program or for a library. C++ adds its own kinds. */
#include <pmprof.h>
#include <stdio.h>

#ifdef __cplusplus
#include <atomic>
#include <string>

namespace shop
{
thread_local std::string brief, lengthy;
std::string release;
enum class Arm : unsigned char {};
struct Request {
    static thread_local std::atomic<Arm> arm;
};
thread_local std::atomic<Arm> Request::arm;
} // namespace shop

extern "C" void tag_thread(int number);
#endif

__thread char local_chars[32];
__thread const char *local_pointer;
__thread int local_int;
static __thread volatile unsigned long long local_static;
char global_chars[32];
const char *global_pointer;
short global_int;
double global_real;

void tag_thread(int number)
{
    static const char *const pointers[] = {"pointer-0", "pointer-1", "pointer-2"};
    char tag[32];
    snprintf(tag, sizeof tag, "tag-%d,all", number);
    pmprof_set_experiment(tag);
    snprintf(local_chars, sizeof local_chars, "chars-%d", number);
    local_pointer = pointers[number];
    local_int = -10 - number;
    local_static = 18000000000000000000ULL + number;
    if (number == 0) {
        snprintf(global_chars, sizeof global_chars, "global-chars");
        global_pointer = "global-pointer";
        global_int = 77;
    }
#ifdef __cplusplus
    shop::brief = "brief-" + std::to_string(number);
    shop::lengthy = "too-long-to-fit-in-the-string-" + std::to_string(number);
    shop::Request::arm = shop::Arm(200 + number);
    if (number == 0)
        shop::release = "release";
#endif
}
