#include "runtime/python/eval_loop.h"

#include "arch/arch.h"

enum { MAX_EVAL_LOOP_BYTES = 1 << 20 };

static gboolean holds(PmRange range, guint64 address)
{
    return address >= range.start && address < range.end;
}

/* The cold part has an unwind entry of its own, and is where a branch out of the function leads. */
static guint64 find_cold_part(PmSpace *space, PmRange hot)
{
    PmInstruction instruction;
    for (guint64 at = hot.start; at < hot.end && at - hot.start < MAX_EVAL_LOOP_BYTES &&
                                 pm_arch_decode(pm_space_code(space), at, &instruction);
         at += instruction.size)
        if (instruction.operation == PM_OP_BRANCH && !holds(hot, instruction.target))
            return pm_space_function_start(space, instruction.target);
    return 0;
}

gboolean pm_python_is_eval_loop(const PmPython *python, PmSpace *space, PmPythonColdPart *cold,
                                guint64 address)
{
    if (holds(python->eval_loop, address))
        return TRUE;
    if (cold && !cold->is_known)
        *cold = (PmPythonColdPart){TRUE, find_cold_part(space, python->eval_loop)};
    return cold && cold->start != 0 && address >= cold->start &&
           address - cold->start < MAX_EVAL_LOOP_BYTES &&
           pm_space_function_start(space, address) == cold->start;
}
