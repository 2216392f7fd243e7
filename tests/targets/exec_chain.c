/* exec_chain NEXT: spins in a function called STAGE for a few milliseconds, then becomes NEXT. */
#include "target.h"

#ifndef STAGE
#define STAGE first_stage
#endif

OWN_FRAME static void STAGE(void)
{
    for (double until = seconds() + 0.004; seconds() < until;)
        burn(10000);
}

int main(int argc, char **argv)
{
    must(argc > 1, "usage");
    announce("ready");
    STAGE();
    execl(argv[1], argv[1], argv[0], NULL);
    must(0, argv[1]);
}
