/* With -DWAIT=name, a library that waits in a function of that name; without, its program. */
#include "target.h"

void plugin_run(void);

#ifdef WAIT
void WAIT(void);

OWN_FRAME void WAIT(void)
{
    announce("ready");
    for (;;)
        pause();
}

void plugin_run(void)
{
    WAIT();
    KEEP_FRAME();
}
#else
int main(void)
{
    plugin_run();
    KEEP_FRAME();
    return 0;
}
#endif
