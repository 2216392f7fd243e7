/* Spins in the PLT entry of getppid, whose slot it points back at the entry. Link with -z norelro.
 */
#include "target.h"

#include <dlfcn.h>
#include <link.h>

/* Only the program itself, which comes first. */
static int redirect(struct dl_phdr_info *program, size_t size, void *function)
{
    void *entry;
    __asm__("lea getppid@PLT(%%rip), %0" : "=r"(entry));
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        void **words = (void **)((program->dlpi_addr + segment->p_vaddr) & -sizeof(void *));
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        for (size_t at = 0; at < segment->p_filesz / sizeof *words; at++)
            words[at] = words[at] == function ? entry : words[at];
    }
    return size > 0;
}

int main(void)
{
#ifdef TAKE_ADDRESS
    /* Then the entry shares the slot of the address, and is in .plt.got. */
    __asm__ volatile("push getppid@GOTPCREL(%%rip); pop %%rax" ::: "rax");
#endif
    getppid();
    dl_iterate_phdr(redirect, dlsym(RTLD_DEFAULT, "getppid"));
    announce("ready");
    getppid();
    KEEP_FRAME();
}
