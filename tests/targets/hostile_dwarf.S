/* A program that waits, and whose debug information is made to exhaust a reader. */
    .text
    .globl main
    .type main, @function
main:
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    mov $0x59616d61, %edi /* PR_SET_PTRACER */
    mov $-1, %rsi
    call prctl@PLT
    lea ready(%rip), %rdi
    call puts@PLT
    xor %edi, %edi
    call fflush@PLT
1:  call pause@PLT
    jmp 1b
    .cfi_endproc
end:
    .size main, end - main

    .section .rodata
ready:
    .asciz "ready"

    .section .debug_abbrev
    .byte 1, 0x11, 1, 0x13, 0x0b, 0x11, 1, 0x12, 6, 0, 0       /* unit: language, start, size */
    .byte 2, 0x39, 1, 0, 0                                     /* namespace */
    .byte 3, 0x2e, 0, 3, 8, 0x11, 1, 0x12, 6, 0x31, 0x13, 0, 0 /* function: name, start, size, origin */
    .byte 4, 0x2e, 0, 0x55, 0x17, 0, 0                         /* function: ranges */
    .byte 0

    .section .debug_info
unit:
    .long unit_end - unit - 4
    .short 4
    .long 0
    .byte 8
    .byte 1, 4 /* C++ */
    .quad main
    .long end - main
#ifdef NESTED
    .byte 3, 'f', 0
    .quad main
    .long end - main, origin - unit
    .fill 200000, 1, 2
origin:
    .byte 4
    .long 0
#else
    .fill 20000, 5, 4
#endif
    .byte 0
unit_end:

#ifdef REPEATED
    .section .debug_ranges
    .rept 20000
    .quad 0x10000, 0x10001
    .endr
    .quad 0, 0
#endif

    .section .note.GNU-stack, "", @progbits
