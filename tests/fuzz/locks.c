/* The input is a system call and the memory around its futex, and also the text of /proc/locks. */
#include "fake_process.h"
#include "fuzz.h"

#include "waits/file_locks.h"
#include "waits/futex.h"

#include <sys/syscall.h>

enum { START = 0x10000, MAX_ID = 1 << 22 };

static void read_as_futex(const uint8_t *data, size_t size)
{
    static const gint64 numbers[] = {SYS_futex, SYS_restart_syscall, PM_UNKNOWN_SYSCALL};
    guint32 head[4];
    if (size <= sizeof head)
        return;
    memcpy(head, data, sizeof head);
    g_autoptr(FakeProcess) fake = fake_process_create();
    fake_process_map(fake, START, data + sizeof head, size - sizeof head, "rw-p", 0, "");
    const PmMemory *memory = &fake->process->memory;
    PmSyscall call = {numbers[head[0] % G_N_ELEMENTS(numbers)],
                      {START + head[1] % size, head[2], head[3]}};
    PmFutexWait wait;
    if (!pm_futex_wait_of(&call, memory, &wait))
        return;
    const PmLock locks[] = {pm_lock_guess(&wait, memory), pm_lock_of_rwlock(&wait)};
    for (gsize i = 0; i < G_N_ELEMENTS(locks); i++) {
        PmLockWords words = pm_lock_read(&locks[i], memory);
        g_assert_cmpuint((guint)pm_lock_holder_id(&locks[i], &words), <, MAX_ID);
        g_assert_true(locks[i].layout == PM_LOCK_NO_HOLDER ||
                      wait.address - locks[i].address < sizeof words);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_futex(data, size);
    g_autoptr(GString) text = fuzz_string(data, size);
    g_assert_cmpint(pm_file_locks_holder(text->str, 2, 3), >=, 0);
    return 0;
}
