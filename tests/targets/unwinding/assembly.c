/* Hand-written x86-64 functions with unusual unwind tables, and with wrong ones. */
#include "../target.h"

__asm__(
    ".pushsection .text\n"
    ".macro function name; .globl \\name; .type \\name, @function; \\name:; .cfi_startproc; .endm\n"
    ".macro end name; .cfi_endproc; .size \\name, . - \\name; int3; .endm\n"

    "function spin; 1: jmp 1b; end spin\n"
    "function rest; 1: mov $34, %eax; syscall; jmp 1b; end rest\n" /* pause */

    /* These keep their frames in a register that the callee leaves alone. */
    ".macro realigned name, register, callee; function \\name\n"
    "  mov %rsp, \\register; .cfi_def_cfa_register \\register\n"
    "  sub $512, %rsp; and $-64, %rsp; call \\callee; ud2; end \\name; .endm\n"
    "realigned by_r11, %r11, spin\n"
    "realigned by_rbx, %rbx, rest\n"

    /* The tables do not mention the pushes, so the pushed word passes for the return address. */
    "function pushes_null; push $0; call rest; ud2; end pushes_null\n"
    "function pushes_function; lea spin(%rip), %rax; push %rax; call rest; ud2\n"
    "  end pushes_function\n"

    /* This table leads into _start, though to no call's return. */
    "function misleads; lea _start+2(%rip), %rax; push %rax; push %rax\n"
    "  .cfi_def_cfa_offset 16; call rest; ud2; end misleads\n"

    /* DW_CFA_def_cfa_expression: DW_OP_breg7 16, DW_OP_skip 0. Only GDB evaluates jumps. */
    "function by_jump; push %rax; .cfi_escape 0x0f, 5, 0x77, 16, 0x2f, 0, 0\n"
    "  call rest; ud2; end by_jump\n"
    ".popsection");

void by_r11(void), by_rbx(void), pushes_null(void), pushes_function(void), misleads(void),
    by_jump(void);

OWN_FRAME static void enter(void (*function)(void))
{
    announce("ready");
    function();
    KEEP_FRAME();
}

OWN_FRAME static void calls_by_rbx(void)
{
    by_rbx();
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"by_r11", by_r11},
                                 {"by_rbx", by_rbx},
                                 {"calls_by_rbx", calls_by_rbx},
                                 {"pushes_null", pushes_null},
                                 {"pushes_function", pushes_function},
                                 {"misleads", misleads},
                                 {"by_jump", by_jump}};
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(modes[i].name, argv[1]) == 0)
            enter(modes[i].run);
    return 2;
}
