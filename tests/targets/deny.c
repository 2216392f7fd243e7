/* deny CALL,CALL COMMAND...: runs the command with those system calls failing with EPERM. */
#include "filter.h"

#include <errno.h>

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        unsigned number;
    } calls[] = {{"ptrace", SYS_ptrace},
                 {"process_vm_readv", SYS_process_vm_readv},
                 {"faccessat2", SYS_faccessat2},
                 {"openat2", SYS_openat2},
                 {"perf_event_open", SYS_perf_event_open},
                 {"ioctl", SYS_ioctl},
                 {"capset", SYS_capset},
                 {"setresuid", SYS_setresuid},
                 {"setgroups", SYS_setgroups},
                 {"seccomp", SYS_seccomp},
                 {"prctl", SYS_prctl},
                 {"bpf", SYS_bpf}};
    must(argc > 2, "usage");
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strstr(argv[1], calls[i].name))
            filter_syscall(calls[i].number, SECCOMP_RET_ERRNO | EPERM);
    execvp(argv[2], argv + 2);
    must(0, argv[2]);
}
