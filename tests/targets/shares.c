/*
 * Spends 60%, 30% and 10% of its time in three functions; the 30% and part of the 10% go to short
 * system calls. A round takes ROUND microseconds. On SIGTERM it prints the shares that it measured.
 */
#include "target.h"

#include <sys/syscall.h>

static volatile sig_atomic_t ending;

static void end(int number)
{
    ending = number;
}

OWN_FRAME static double sixty(double until)
{
    double now;
    while ((now = seconds()) < until)
        burn(100);
    return now;
}

OWN_FRAME static double thirty(double until)
{
    double now;
    while ((now = seconds()) < until)
        syscall(SYS_getppid);
    return now;
}

OWN_FRAME static double ten(double until)
{
    double now;
    while ((now = seconds()) < until) {
        burn(400);
        syscall(SYS_getpid);
    }
    return now;
}

int main(int argc, char **argv)
{
    double round = 1e-6 * (double)number_argument(argc, argv, 1, 1000);
    signal(SIGTERM, end);
    announce("ready");
    double spent[3] = {0}, now = seconds();
    while (!ending) {
        double first = sixty(now + 0.6 * round);
        double second = thirty(first + 0.3 * round);
        double third = ten(second + 0.1 * round);
        /* In a round that took this long, another process had the CPU. */
        if (third - now < round + 300e-6) {
            spent[0] += first - now;
            spent[1] += second - first;
            spent[2] += third - second;
        }
        now = third;
    }
    double all = spent[0] + spent[1] + spent[2];
    printf("{\"sixty\": %.4f, \"thirty\": %.4f, \"ten\": %.4f}\n", spent[0] / all, spent[1] / all,
           spent[2] / all);
    return 0;
}
