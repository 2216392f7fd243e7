#include "units.h"

#include "capture/thread.h"
#include "unwind/shape.h"

enum { ENTRY = 0x1000, CALL_ENDS = ENTRY + 0x1b };

/* A function with an early exit, two saved registers and 0x128 bytes of variables. */
static guint8 function[] = {
    0x85, 0xff,                               /* test edi, edi */
    0x75, 0x01,                               /* jnz over the ret */
    0xc3,                                     /* ret */
    0x53, 0x55,                               /* push rbx; push rbp */
    0xc5, 0xf9, 0x70, 0x44, 0x24, 0x08, 0x55, /* vpshufd, whose last byte looks like a push */
    0x90,                                     /* nop */
    0x48, 0x81, 0xec, 0x28, 0x01, 0x00, 0x00, /* sub rsp, 0x128 */
    0xe8, 0x00, 0x10, 0x00, 0x00,             /* call */
    0x48, 0x81, 0xc4, 0x28, 0x01, 0x00, 0x00, /* add rsp, 0x128 */
    0x5d, 0x5b, 0xc3,                         /* pop rbp; pop rbx; ret */
};

TEST(a_frame_has_the_same_shape_from_either_end)
{
    PmThread *holder = pm_thread_create(1);
    holder->regions[0] = (PmRegion){ENTRY, sizeof function, g_memdup2(function, sizeof function)};
    PmShapes found[2];
    pm_shapes_from_entry(&holder->stack_memory, ENTRY, CALL_ENDS, &found[0]);
    pm_shapes_to_return(&holder->stack_memory, CALL_ENDS, &found[1]);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(found[i].count, 1);
        assert_int_equal(found[i].shapes[0].fp_offset, 0x128);
        assert_int_equal(found[i].shapes[0].return_offset, 0x138);
        assert_int_equal(found[i].shapes[0].size, 0x140);
        assert_true(found[i].shapes[0].exact && !found[i].uses_fp);
    }
    PmInstruction call;
    assert_true(pm_arch_decode_before(&holder->stack_memory, CALL_ENDS, PM_OP_CALL, &call));
    assert_int_equal(call.target, CALL_ENDS + 0x1000);
    pm_thread_destroy(holder);
}

TEST(junk_code_is_followed_safely)
{
    enum { SIZE = 512 };
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    PmThread *holder = pm_thread_create(1);
    holder->regions[0] = (PmRegion){ENTRY, SIZE, g_malloc(SIZE)};
    for (int round = 0; round < 2000; round++) {
        for (int i = 0; i < SIZE; i++)
            holder->regions[0].bytes[i] = (guint8)g_rand_int(random);
        PmShapes found;
        pm_shapes_to_return(&holder->stack_memory, ENTRY + SIZE / 2, &found);
        assert_true(found.count <= PM_MAX_SHAPES);
        for (guint i = 0; i < found.count; i++)
            assert_true(found.shapes[i].size >= 0);
    }
    pm_thread_destroy(holder);
}
