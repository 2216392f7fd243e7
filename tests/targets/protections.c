/* One thread changes the protection of 1 GiB, which holds the mmap lock. The other times its stops.
 */
#include "target.h"

#include <sys/mman.h>
#include <sys/resource.h>

static volatile sig_atomic_t ending;

static void end(int number)
{
    ending = number;
}

static void *protect(void *unused)
{
    const size_t size = 1 << 30;
    void *area = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    announce("ready");
    for (int i = 0; mprotect(area, size, i % 2 ? PROT_WRITE : PROT_READ) == 0; i++)
        usleep(1000);
    return unused;
}

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

int main(void)
{
    signal(SIGTERM, end);
    start_thread(protect, NULL);
    long stops = 0, long_stops = 0, switches = voluntary_switches();
    for (double before_last = seconds(), last = before_last; !ending;) {
        long now_switches = voluntary_switches();
        double now = seconds();
        stops += now_switches != switches;
        long_stops += now_switches != switches && now - before_last > 0.005;
        switches = now_switches;
        before_last = last;
        last = now;
    }
    printf("{\"stops\": %ld, \"long_stops\": %ld}\n", stops, long_stops);
    return 0;
}
