/* A function returns through the link register, with its result in x0, so `keep` is not needed. */
#include "arch/sigreturn_chain.h"

#include "arch/aarch64/registers.h"
#include "arch/stopped_thread.h"

#include <sys/user.h>

enum { REGSET_POE = 0x40f, REGSET_GCS = 0x410 };

/* The thread may have been sent into the trampoline, whose frames must outlive a failure here. */
enum { TRAMPOLINE_ROOM = 2048 };

/* From low addresses to high. The function's frames grow down over `call`, which has been used. */
typedef struct {
    SignalFrame call, after_call, final;
    guint64 scratch; /* takes the store while errno's place is not known */
} Frames;

G_STATIC_ASSERT(sizeof(Frames) < PM_SIGRETURN_IMAGE);

/* A system call has already dropped what SVE adds to these registers. */
typedef struct {
    guint32 magic, size, status, control;
    guint8 vectors[32][16];
} VectorRecord;

/* STR w, [x]; RET */
static gboolean is_store(const guint32 *words)
{
    guint from = bits(words[0], 0, 5), to = bits(words[0], 5, 5);
    return (words[0] & 0xfffffc00) == 0xb9000000 && from < FP && to < FP && from != to &&
           words[1] == RET;
}

static gboolean find_code(const PmMemory *code, guint64 start, guint64 end, PmSigreturnCode *found)
{
    enum { STRIDE = 4096 };
    guint32 words[STRIDE + 1];
    for (guint64 at = start; at < end && !(found->store && found->sigreturn);
         at += STRIDE * INSTRUCTION) {
        gsize count = code->read(code, at, words, MIN(sizeof words, end - at)) / INSTRUCTION;
        for (gsize i = 0; i + 1 < count; i++) {
            guint64 address = at + i * INSTRUCTION;
            if (found->store == 0 && is_store(words + i)) {
                found->store = address;
                found->store_from = bits(words[i], 0, 5);
                found->store_to = bits(words[i], 5, 5);
            } else if (words[i + 1] == SVC && pm_arch_is_sigreturn(code, address)) {
                found->sigreturn = address;
            }
        }
    }
    return found->store && found->sigreturn;
}

static gboolean check_code(const PmMemory *memory, const PmSigreturnCode *code)
{
    guint32 store[2];
    return pm_memory_read(memory, code->store, store, sizeof store) && is_store(store) &&
           bits(store[0], 0, 10) == (code->store_to << 5 | code->store_from) &&
           pm_arch_is_sigreturn(memory, code->sigreturn);
}

static gboolean read_regset(int tid, guint type, void *bytes, gsize size)
{
    return ptrace(PTRACE_GETREGSET, tid, GUINT_TO_POINTER(type), &(struct iovec){bytes, size}) == 0;
}

static gboolean has_shadow_stack(int tid, const char *status G_GNUC_UNUSED)
{
    guint64 enabled;
    return read_regset(tid, REGSET_GCS, &enabled, sizeof enabled) && (enabled & 1);
}

static gboolean prepare(PmSigreturnChain *chain, int tid, gsize data_size)
{
    enum { VECTOR_MAGIC = 0x46508001 };
    struct user_fpsimd_struct state;
    data_size = (data_size + STACK_ALIGNMENT - 1) & -(gsize)STACK_ALIGNMENT;
    /* Without a record of the protection keys, rt_sigreturn may leave them all open. */
    if (!read_regset(tid, NT_PRFPREG, &state, sizeof state) ||
        read_regset(tid, REGSET_POE, &(guint64){0}, sizeof(guint64)) ||
        sizeof(Frames) + data_size > sizeof chain->image)
        return FALSE;
    VectorRecord record = {VECTOR_MAGIC, sizeof record, state.fpsr, state.fpcr};
    memcpy(record.vectors, state.vregs, sizeof record.vectors);
    memcpy(chain->image + offsetof(Frames, final.records), &record, sizeof record);
    chain->end = (chain->registers.word[SP] - TRAMPOLINE_ROOM) & -(guint64)STACK_ALIGNMENT;
    chain->data = chain->end - data_size;
    chain->base = chain->data - sizeof(Frames);
    chain->after_call = chain->base + offsetof(Frames, after_call);
    return TRUE;
}

static SignalFrame final_frame(const PmSigreturnChain *chain)
{
    /* No tracer can read this setting. The kernel leaves it alone if the new one is invalid. */
    SignalFrame frame = {.alternate_stack.flags = SS_ONSTACK | SS_DISABLE, .mask = chain->mask};
    memcpy(frame.registers, chain->registers.word, sizeof frame.registers);
    memcpy(frame.records, chain->image + offsetof(Frames, final.records), sizeof(VectorRecord));
    return frame;
}

static SignalFrame frame_for(const PmSigreturnChain *chain, guint64 pc, gsize stack_offset)
{
    SignalFrame frame = final_frame(chain);
    frame.mask = PM_REMOTE_CALL_MASK;
    frame.registers[PC] = pc;
    frame.registers[SP] = chain->base + stack_offset;
    frame.registers[LR] = chain->code.sigreturn;
    return frame;
}

static void plan(PmSigreturnChain *chain, guint64 function, const guint64 *argument)
{
    const PmSigreturnCode *code = &chain->code;
    Frames frames = {frame_for(chain, function, offsetof(Frames, after_call)),
                     frame_for(chain, code->store, offsetof(Frames, final)), final_frame(chain)};
    memcpy(frames.call.registers, argument, PM_CALL_ARGUMENTS * sizeof *argument);
    frames.after_call.registers[code->store_to] =
        chain->errno_address ?: chain->base + offsetof(Frames, scratch);
    frames.after_call.registers[code->store_from] = (guint32)chain->errno_value;
    memcpy(chain->image, &frames, sizeof frames);
}

/* The only entries at which this is used are those of rt_sigreturn itself. */
static void enter(const PmSigreturnChain *chain, guint64 frame, gboolean is_at_entry G_GNUC_UNUSED,
                  PmKernelRegisters *registers)
{
    *registers = chain->registers;
    registers->word[PC] = chain->code.sigreturn;
    registers->word[SP] = frame;
}

static int result(const PmSigreturnChain *chain G_GNUC_UNUSED, const PmKernelRegisters *registers)
{
    return (int)registers->word[0];
}

const PmSigreturnAbi pm_sigreturn = {
    find_code, check_code, has_shadow_stack, prepare, plan, enter, result,
};
