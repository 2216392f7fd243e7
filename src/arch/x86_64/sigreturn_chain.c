#include "arch/sigreturn_chain.h"

#include "arch/x86_64/registers.h"
#include "arch/x86_64/xsave.h"
#include "proc/stat.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>

enum { RETURN = 0xc3, SYSCALL_BYTES = 2, XSAVE_ALIGNMENT = 64 };

/* The kernel's ucontext, which is shorter than the C library's. */
typedef struct {
    guint64 flags, link;
    stack_t alternate_stack;
    gregset_t gregs;
    guint64 vector_state, reserved[8], mask;
} Context;

/* From low addresses to high. The function's frames grow down over `call`, which has been used. */
typedef struct {
    Context call;
    guint64 scratch; /* takes the store while errno's place is not known, and aligns the stack */
    guint64 function_returns_to, keep_returns_to;
    Context after_call;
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

static gboolean find_code(const PmMemory *code, guint64 start, guint64 end, PmSigreturnCode *found)
{
    enum { STRIDE = 16 << 10, OVERLAP = 2 };
    guint8 bytes[STRIDE + OVERLAP];
    for (guint64 at = start; at < end && !is_complete(found); at += STRIDE) {
        gsize size = code->read(code, at, bytes, MIN(sizeof bytes, end - at));
        for (gsize i = 0; i + OVERLAP < size; i++)
            examine(code, at + i, bytes + i, found);
    }
    return is_complete(found);
}

static gboolean check_code(const PmMemory *memory, const PmSigreturnCode *code)
{
    guint8 keep[2], store[3];
    return pm_memory_read(memory, code->keep, keep, sizeof keep) && is_keep(keep) &&
           pm_memory_read(memory, code->store, store, sizeof store) && is_store(store) &&
           store[1] == (code->store_from << 3 | code->store_to) &&
           pm_arch_is_sigreturn(memory, code->sigreturn);
}

static gsize aligned(gsize size)
{
    return (size + XSAVE_ALIGNMENT - 1) / XSAVE_ALIGNMENT * XSAVE_ALIGNMENT;
}

static gboolean prepare(PmSigreturnChain *chain, int tid, gsize data_size)
{
    gsize vectors_at = aligned(sizeof(Frames)),
          room = sizeof chain->image - vectors_at - aligned(data_size) - XSAVE_ALIGNMENT;
    struct iovec vectors = {chain->image + vectors_at, room};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &vectors) != 0 || vectors.iov_len == room)
        return FALSE;
    pm_xsave_label_for_signal_frame(vectors.iov_base, vectors.iov_len);
    gsize data_at = vectors_at + aligned(vectors.iov_len + sizeof(guint32));
    chain->end = (chain->registers.word[AT(rsp)] - pm_arch.red_zone) & -(guint64)XSAVE_ALIGNMENT;
    chain->data = chain->end - aligned(data_size);
    chain->base = chain->data - data_at;
    chain->after_call = chain->base + offsetof(Frames, after_call);
    return TRUE;
}

static Context final_context(const PmSigreturnChain *chain)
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

static Context context_at(const PmSigreturnChain *chain, guint64 pc, gsize stack_offset)
{
    enum { DIRECTION_FLAG = 0x400 };
    Context context = final_context(chain);
    context.mask = PM_REMOTE_CALL_MASK;
    context.gregs[REG_RIP] = (greg_t)pc;
    context.gregs[REG_RSP] = (greg_t)chain->base + (greg_t)stack_offset;
    context.gregs[REG_EFL] &= ~DIRECTION_FLAG;
    return context;
}

static void plan(PmSigreturnChain *chain, guint64 function, const guint64 *argument)
{
    static const int passed_in[PM_CALL_ARGUMENTS] = {REG_RDI, REG_RSI, REG_RDX,
                                                     REG_RCX, REG_R8,  REG_R9};
    const PmSigreturnCode *code = &chain->code;
    Frames frames = {
        .call = context_at(chain, function, offsetof(Frames, function_returns_to)),
        .function_returns_to = code->keep,
        .keep_returns_to = code->sigreturn,
        .after_call = context_at(chain, code->store, offsetof(Frames, store_returns_to)),
        .store_returns_to = code->sigreturn,
        .final = final_context(chain),
    };
    for (gsize i = 0; i < PM_CALL_ARGUMENTS; i++)
        frames.call.gregs[passed_in[i]] = (greg_t)argument[i];
    guint64 place = chain->errno_address ?: chain->base + offsetof(Frames, scratch);
    frames.after_call.gregs[numbered[code->store_to].in_context] = (greg_t)place;
    frames.after_call.gregs[numbered[code->store_from].in_context] = chain->errno_value;
    memcpy(chain->image, &frames, sizeof frames);
}

static void enter(const PmSigreturnChain *chain, guint64 frame, gboolean is_at_entry,
                  PmKernelRegisters *registers)
{
    *registers = chain->registers;
    registers->word[AT(rip)] = chain->code.sigreturn;
    registers->word[AT(rsp)] = frame;
    /* A seccomp filter would see -1 at an entry. Elsewhere it keeps the kernel from a restart. */
    registers->word[AT(orig_rax)] = is_at_entry ? SYS_rt_sigreturn : G_MAXUINT64;
}

static int result(const PmSigreturnChain *chain, const PmKernelRegisters *registers)
{
    return (int)registers->word[numbered[chain->code.kept_in].in_kernel];
}

static gboolean has_shadow_stack(int tid G_GNUC_UNUSED, const char *status)
{
    const char *features = pm_status_field(status, "x86_Thread_features");
    return features && memmem(features, strcspn(features, "\n"), "shstk", strlen("shstk"));
}

const PmSigreturnAbi pm_sigreturn = {
    find_code, check_code, has_shadow_stack, prepare, plan, enter, result,
};
