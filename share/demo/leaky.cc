// A service with two memory bugs, for docs/leak-hunt.md: leaky [SECONDS].
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sys/prctl.h>
#include <thread>
#include <vector>

struct Session {
    virtual ~Session() = default;
    char user[1000] = "";
};

std::vector<std::unique_ptr<Session>> sessions;

// Nothing ever removes a session.
[[gnu::noinline]] void log_in(long request)
{
    sessions.push_back(std::make_unique<Session>());
    std::snprintf(sessions.back()->user, sizeof Session::user, "user %ld", request);
}

// The reply is never freed.
[[gnu::noinline]] void send_reply(long request, std::FILE *client)
{
    char *reply = static_cast<char *>(std::malloc(500));
    std::snprintf(reply, 500, "reply to request %ld", request);
    std::fputs(reply, client);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for Yama
    std::FILE *client = std::fopen("/dev/null", "w");
    auto end = std::chrono::steady_clock::now() +
               std::chrono::seconds(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 600);
    for (long request = 1; std::chrono::steady_clock::now() < end; request++) {
        log_in(request);
        send_reply(request, client);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}
