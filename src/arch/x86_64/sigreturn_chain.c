#include "arch/sigreturn_frame.h"
#include "base/error.h"

#include <cpuid.h>
#include <elf.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>
#include <sys/user.h>

#define AT(name) (offsetof(struct user_regs_struct, name) / sizeof(guint64))

enum { RETURN = 0xc3, SYSCALL_BYTES = 2, CODE_RSP = 4, CODE_RBP = 5, XSAVE_ALIGNMENT = 64 };

/* The kernel's ucontext, which is shorter than the C library's. */
typedef struct {
    guint64 flags, link;
    stack_t alternate_stack;
    gregset_t gregs;
    guint64 vector_state, reserved[8], mask;
} Context;

/* From low addresses to high. The function's frames grow down over `launch`, which is spent. */
typedef struct {
    Context launch;
    guint64 spare; /* takes the store while errno's place is not known, and aligns the stack */
    guint64 function_returns_to, keep_returns_to;
    Context mending;
    guint64 store_returns_to;
    Context final;
} Frames;

G_STATIC_ASSERT(offsetof(Frames, function_returns_to) % 16 == 8);

/* The low registers, in the order in which instructions number them. */
static const struct {
    int in_context;
    gsize in_kernel;
} numbered[] = {{REG_RAX, AT(rax)}, {REG_RCX, AT(rcx)}, {REG_RDX, AT(rdx)}, {REG_RBX, AT(rbx)},
                {REG_RSP, AT(rsp)}, {REG_RBP, AT(rbp)}, {REG_RSI, AT(rsi)}, {REG_RDI, AT(rdi)}};

/* xchg %eax, REGISTER; ret. The system call that follows overwrites rax and rcx. */
static gboolean is_keep(const guint8 *bytes)
{
    return bytes[0] >= 0x92 && bytes[0] <= 0x97 && bytes[0] != 0x90 + CODE_RSP &&
           bytes[1] == RETURN;
}

/* mov REGISTER, (REGISTER); ret, of 32 bits. */
static gboolean is_store(const guint8 *bytes)
{
    guint from = bytes[1] >> 3, to = bytes[1] & 7;
    return bytes[0] == 0x89 && from < 8 && from != CODE_RSP && to != CODE_RSP && to != CODE_RBP &&
           from != to && bytes[2] == RETURN;
}

static gboolean is_complete(const PmSigreturnCode *code)
{
    return code->keep != 0 && code->store != 0 && code->sigreturn != 0;
}

static void examine(const PmMemory *code, guint64 address, const guint8 *bytes,
                    PmSigreturnCode *found)
{
    if (found->keep == 0 && is_keep(bytes)) {
        found->keep = address;
        found->kept_in = bytes[0] & 7;
    } else if (found->store == 0 && is_store(bytes)) {
        found->store = address;
        found->store_from = bytes[1] >> 3;
        found->store_to = bytes[1] & 7;
    } else if ((memcmp(bytes, "\x48\xc7\xc0", 3) == 0 || memcmp(bytes, "\xb8\x0f", 2) == 0) &&
               pm_arch_is_sigreturn(code, address)) {
        found->sigreturn = address;
    }
}

gboolean pm_sigreturn_find_code(const PmMemory *code, guint64 start, guint64 end,
                                PmSigreturnCode *found, GError **error)
{
    enum { STRIDE = 16 << 10, OVERLAP = 2 };
    *found = (PmSigreturnCode){0};
    guint8 bytes[STRIDE + OVERLAP];
    for (guint64 at = start; at < end && !is_complete(found); at += STRIDE) {
        gsize size = code->read(code, at, bytes, MIN(sizeof bytes, end - at));
        for (gsize i = 0; i + OVERLAP < size; i++)
            examine(code, at + i, bytes + i, found);
    }
    return is_complete(found) ||
           pm_fail(
               error, PM_ERROR_UNAVAILABLE,
               "its C library lacks the instructions by which a thread would find its way back");
}

gboolean pm_sigreturn_check_code(const PmMemory *memory, const PmSigreturnCode *code)
{
    guint8 keep[2], store[3];
    return pm_memory_read(memory, code->keep, keep, sizeof keep) && is_keep(keep) &&
           pm_memory_read(memory, code->store, store, sizeof store) && is_store(store) &&
           store[1] == (code->store_from << 3 | code->store_to) &&
           pm_arch_is_sigreturn(memory, code->sigreturn);
}

/* Where the last of these features ends in an XSAVE area. */
static guint32 xsave_size(guint64 features)
{
    enum { LEAF = 0xd, LEGACY_AND_HEADER = 576 };
    guint32 size = LEGACY_AND_HEADER, length, offset, unused;
    for (guint bit = 2; bit < 64; bit++)
        if (features >> bit & 1 && __get_cpuid_count(LEAF, bit, &length, &offset, &unused, &unused))
            size = MAX(size, offset + length);
    return size;
}

/*
 * ptrace gives the XSAVE area at its largest. In a signal frame it must be labelled, and no larger
 * than the kernel's for this thread, which has AMX's tiles only once the thread has used them.
 * Otherwise the kernel silently drops all but the SSE registers.
 */
static void label_vector_state(guint8 *area, gsize full_size)
{
    enum { LABEL_AT = 464, IN_USE_AT = 512, TILES = 1 << 18 };
    const guint32 last_magic = FP_XSTATE_MAGIC2;
    guint64 features, in_use;
    memcpy(&features, area + LABEL_AT, sizeof features);
    memcpy(&in_use, area + IN_USE_AT, sizeof in_use);
    features &= in_use | ~(guint64)TILES;
    guint32 size = MIN(xsave_size(features), (guint32)full_size);
    struct _fpx_sw_bytes label = {FP_XSTATE_MAGIC1, size + sizeof last_magic, features, size};
    memcpy(area + LABEL_AT, &label, sizeof label);
    /* Kernels differ in whether they look after the label's size or after their own. */
    memcpy(area + size, &last_magic, sizeof last_magic);
    memcpy(area + full_size, &last_magic, sizeof last_magic);
}

static gsize aligned(gsize size)
{
    return (size + XSAVE_ALIGNMENT - 1) / XSAVE_ALIGNMENT * XSAVE_ALIGNMENT;
}

gboolean pm_sigreturn_prepare(PmSigreturnFrames *chain, int tid, gsize data_size)
{
    gsize vectors_at = aligned(sizeof(Frames)),
          room = sizeof chain->image - vectors_at - aligned(data_size) - XSAVE_ALIGNMENT;
    struct iovec vectors = {chain->image + vectors_at, room};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &vectors) != 0 || vectors.iov_len == room)
        return FALSE;
    label_vector_state(vectors.iov_base, vectors.iov_len);
    gsize data_at = vectors_at + aligned(vectors.iov_len + sizeof(guint32));
    chain->end = (chain->registers.word[AT(rsp)] - pm_arch.red_zone) & -(guint64)XSAVE_ALIGNMENT;
    chain->data = chain->end - aligned(data_size);
    chain->base = chain->data - data_at;
    chain->mending = chain->base + offsetof(Frames, mending);
    return TRUE;
}

static Context final_context(const PmSigreturnFrames *chain)
{
    enum { HAS_XSAVE = 1, HAS_SS = 2, RESTORE_SS = 4, SS_SHIFT = 48 };
    static const gsize order[] = {AT(r8),  AT(r9),       AT(r10), AT(r11), AT(r12), AT(r13),
                                  AT(r14), AT(r15),      AT(rdi), AT(rsi), AT(rbp), AT(rbx),
                                  AT(rdx), AT(orig_rax), AT(rcx), AT(rsp), AT(rip), AT(eflags)};
    const guint64 *word = chain->registers.word;
    Context context = {
        .flags = HAS_XSAVE | HAS_SS | RESTORE_SS,
        /* No tracer can read this setting. The kernel leaves it alone if the new one is invalid. */
        .alternate_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
        .vector_state = chain->base + aligned(sizeof(Frames)),
        .mask = chain->mask,
    };
    for (gsize i = 0; i < G_N_ELEMENTS(order); i++)
        context.gregs[i] = (greg_t)word[order[i]];
    context.gregs[REG_RIP] -= SYSCALL_BYTES;
    context.gregs[REG_CSGSFS] = (greg_t)(word[AT(cs)] | word[AT(ss)] << SS_SHIFT);
    return context;
}

static Context context_at(const PmSigreturnFrames *chain, guint64 pc, gsize stack_offset)
{
    enum { DIRECTION_FLAG = 0x400 };
    Context context = final_context(chain);
    context.mask = PM_REMOTE_CALL_MASK;
    context.gregs[REG_RIP] = (greg_t)pc;
    context.gregs[REG_RSP] = (greg_t)chain->base + (greg_t)stack_offset;
    context.gregs[REG_EFL] &= ~DIRECTION_FLAG;
    return context;
}

void pm_sigreturn_plan(PmSigreturnFrames *chain, const PmCall *call)
{
    static const int arguments[] = {REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9};
    const PmSigreturnCode *code = &chain->code;
    Frames frames = {
        .launch = context_at(chain, call->function, offsetof(Frames, function_returns_to)),
        .function_returns_to = code->keep,
        .keep_returns_to = code->sigreturn,
        .mending = context_at(chain, code->store, offsetof(Frames, store_returns_to)),
        .store_returns_to = code->sigreturn,
        .final = final_context(chain),
    };
    for (gsize i = 0; i < G_N_ELEMENTS(arguments); i++)
        frames.launch.gregs[arguments[i]] = (greg_t)call->argument[i];
    guint64 place = chain->errno_address ?: chain->base + offsetof(Frames, spare);
    frames.mending.gregs[numbered[code->store_to].in_context] = (greg_t)place;
    frames.mending.gregs[numbered[code->store_from].in_context] = chain->errno_value;
    memcpy(chain->image, &frames, sizeof frames);
}

void pm_sigreturn_enter(const PmSigreturnFrames *chain, guint64 frame, gboolean is_at_entry,
                        PmKernelRegisters *registers)
{
    *registers = chain->registers;
    registers->word[AT(rip)] = chain->code.sigreturn;
    registers->word[AT(rsp)] = frame;
    /* A seccomp filter would see -1 at an entry. Elsewhere it keeps the kernel from a restart. */
    registers->word[AT(orig_rax)] = is_at_entry ? SYS_rt_sigreturn : G_MAXUINT64;
}

int pm_sigreturn_result(const PmSigreturnFrames *chain, const PmKernelRegisters *registers)
{
    return (int)registers->word[numbered[chain->code.kept_in].in_kernel];
}
